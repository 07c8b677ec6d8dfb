//! Normalised correlation of fragments with a grid of cells.

use std::borrow::Cow;

use fearless_simd::{dispatch, f32x16, prelude::*};
use ndarray::{Array2, ArrayView3, ArrayView4};
use rayon::prelude::*;

use super::{N_DIRECTIONS as DEPTH, WINDOW};
use crate::base::grid::{ensure_indexable, row_major};
use crate::{Context, Result, ensure};

const LANES: usize = 16;
/// The values in one row of a window, and in all of it.
const ROW: usize = WINDOW * DEPTH;
const TEMPLATE: usize = WINDOW * ROW;
/// Windows that are matched at once: they share each load of the template.
const GROUP: usize = 4;
/// A window whose values have a smaller standard deviation is flat, and correlates with nothing.
const FLAT: f64 = 1e-3;
/// Rows of votes that one task counts.
const STRIP: usize = 48;
const MAX_REACH: usize = 16;

/// The row and column of a window's first cell.
pub type Corner = [usize; 2];

/// Cells, with what the correlation needs to know of each window.
struct Grid<'a> {
    values: Cow<'a, [f32]>,
    /// Values in a row of cells.
    stride: usize,
    /// One over the length of each window, once its mean is taken away.
    gains: Array2<f32>,
}

impl<'a> Grid<'a> {
    fn new(cells: ArrayView3<'a, f32>) -> Result<Self> {
        ensure_indexable("cells", cells.shape())?;
        let (n_rows, n_columns, depth) = cells.dim();
        ensure!(n_rows.min(n_columns) >= WINDOW, "cells must hold a window of {WINDOW} each way");
        ensure!(depth == DEPTH, "each cell needs {DEPTH} values");
        let values = row_major(cells);
        // Summed areas of the values and of their squares.
        let mut table = Array2::from_elem((n_rows + 1, n_columns + 1), [0.0_f64; 2]);
        for (y, row) in values.chunks(n_columns * DEPTH).enumerate() {
            let mut sums = [0.0; 2];
            for (x, cell) in row.chunks(DEPTH).enumerate() {
                sums[0] += f64::from(cell.iter().sum::<f32>());
                sums[1] += f64::from(cell.iter().map(|value| value * value).sum::<f32>());
                let above = table[[y, x + 1]];
                table[[y + 1, x + 1]] = [above[0] + sums[0], above[1] + sums[1]];
            }
        }
        let count = TEMPLATE as f64;
        let gain = |(y, x): (usize, usize)| {
            let total = |power: usize| {
                let at = |y, x| table[[y, x]][power];
                at(y + WINDOW, x + WINDOW) - at(y + WINDOW, x) - at(y, x + WINDOW) + at(y, x)
            };
            let scatter = total(1) - total(0).powi(2) / count;
            if scatter > count * FLAT * FLAT { scatter.sqrt().recip() as f32 } else { 0.0 }
        };
        let gains = Array2::from_shape_fn((n_rows - WINDOW + 1, n_columns - WINDOW + 1), gain);
        Ok(Self { values, stride: n_columns * DEPTH, gains })
    }

    /// Correlates a template with the windows from `corner` rightwards, one for each score.
    #[inline(always)]
    fn correlate<S: Simd>(&self, simd: S, template: &[f32], [y, x]: Corner, scores: &mut [f32]) {
        let (groups, rest) = scores.as_chunks_mut::<GROUP>();
        for (group, scores) in groups.iter_mut().enumerate() {
            *scores = self.correlate_group(simd, template, [y, x + group * GROUP]);
        }
        for (x, score) in (x + groups.len() * GROUP..).zip(rest) {
            [*score] = self.correlate_group(simd, template, [y, x]);
        }
    }

    #[inline(always)]
    fn correlate_group<S: Simd, const N: usize>(
        &self,
        simd: S,
        template: &[f32],
        [y, x]: Corner,
    ) -> [f32; N] {
        let mut sums = [f32x16::splat(simd, 0.0); N];
        for row in 0..WINDOW {
            let weights = &template[row * ROW..][..ROW];
            let values =
                &self.values[(y + row) * self.stride + x * DEPTH..][..ROW + (N - 1) * DEPTH];
            for part in 0..ROW / LANES {
                let weights = f32x16::from_slice(simd, &weights[part * LANES..][..LANES]);
                for shift in 0..N {
                    let values = &values[part * LANES + shift * DEPTH..][..LANES];
                    sums[shift] = weights.mul_add(f32x16::from_slice(simd, values), sums[shift]);
                }
            }
        }
        let mut scores = [0.0; N];
        for shift in 0..N {
            scores[shift] = sums[shift].reduce_sum() * self.gains[[y, x + shift]];
        }
        scores
    }

    /// Checks `(K, WINDOW, WINDOW, DEPTH)` templates against the cells and their own homes.
    fn ensure_fits(
        &self,
        templates: ArrayView4<f32>,
        homes: &[Corner],
        reach: usize,
    ) -> Result<()> {
        let shape = [homes.len(), WINDOW, WINDOW, DEPTH];
        ensure!(templates.shape() == shape, "templates must have the shape {shape:?}");
        ensure!(reach <= MAX_REACH, "reach must be at most {MAX_REACH}");
        let (n_rows, n_columns) = self.gains.dim();
        let is_inside = |at: usize, len: usize| (reach..len.saturating_sub(reach)).contains(&at);
        ensure!(
            homes.iter().all(|&[y, x]| is_inside(y, n_rows) && is_inside(x, n_columns)),
            "each fragment's search must stay inside the cells"
        );
        Ok(())
    }
}

/// Each fragment's best correlation, and the corner where it is, to a fraction of a cell.
pub type Matches = (Vec<f32>, Vec<[f32; 2]>);

/// Seeks each template within `reach` cells of its home. Templates have mean 0 and length 1.
pub fn best_matches(
    cells: ArrayView3<f32>,
    templates: ArrayView4<f32>,
    homes: &[Corner],
    reach: usize,
    context: &Context,
) -> Result<Matches> {
    let grid = Grid::new(cells)?;
    grid.ensure_fits(templates, homes, reach)?;
    let side = 2 * reach + 1;
    let search = |scores: &mut Vec<f32>, (template, home): (&[f32], &Corner)| {
        let [top, left] = home.map(|at| at - reach);
        dispatch!(context.level, simd => {
            for (y, scores) in (top..).zip(scores.chunks_mut(side)) {
                grid.correlate(simd, template, [y, left], scores);
            }
        });
        let (score, [y, x]) = peak(scores, side);
        context.check().map(|()| (score, [top as f32 + y, left as f32 + x]))
    };
    (row_major(templates).par_chunks(TEMPLATE).zip(homes).with_min_len(32))
        .map_init(|| vec![0.0; side * side], search)
        .collect()
}

/// The highest of a square of scores, and its place by a parabola along each axis.
fn peak(scores: &[f32], side: usize) -> (f32, [f32; 2]) {
    let higher =
        |best: usize, other: usize| if scores[other] > scores[best] { other } else { best };
    let best = (0..scores.len()).fold(scores.len() / 2, higher);
    let refine = |at: usize, step: usize| {
        if at == 0 || at == side - 1 {
            return at as f32;
        }
        let (rise, fall) = (scores[best] - scores[best - step], scores[best] - scores[best + step]);
        at as f32 + 0.5 * (rise - fall) / (rise + fall).max(f32::MIN_POSITIVE)
    };
    (scores[best], [refine(best / side, side), refine(best % side, 1)])
}

/// For each shift of all the homes, the weighted sum of the templates' best correlations.
///
/// Entry `(y, x)` sums what [`best_matches`] finds with the homes moved by `(y, x)`. There is an
/// entry for every shift that keeps all searches inside the cells.
pub fn vote(
    cells: ArrayView3<f32>,
    templates: ArrayView4<f32>,
    homes: &[Corner],
    weights: &[f32],
    reach: usize,
    context: &Context,
) -> Result<Array2<f32>> {
    let grid = Grid::new(cells)?;
    grid.ensure_fits(templates, homes, reach)?;
    ensure!(!homes.is_empty() && weights.len() == homes.len(), "each voter needs a weight");
    let [height, width] = [0, 1].map(|axis| {
        grid.gains.shape()[axis] - reach - homes.iter().map(|home| home[axis]).max().unwrap_or(0)
    });
    let templates = row_major(templates);
    let mut votes = vec![0.0; height * width];
    votes.par_chunks_mut(STRIP * width).enumerate().try_for_each(|(strip, votes)| {
        let wide = width + 2 * reach;
        let mut scores = vec![0.0; (votes.len() / width + 2 * reach) * wide];
        let voters = templates.chunks(TEMPLATE).zip(homes).zip(weights);
        for ((template, home), &weight) in voters {
            context.check()?;
            let [top, left] = [strip * STRIP + home[0] - reach, home[1] - reach];
            dispatch!(context.level, simd => {
                for (y, scores) in (top..).zip(scores.chunks_mut(wide)) {
                    grid.correlate(simd, template, [y, left], scores);
                }
                spread_maxima(&mut scores, 1, 2 * reach);
                spread_maxima(&mut scores, wide, 2 * reach);
                for (votes, best) in votes.chunks_mut(width).zip(scores.chunks(wide)) {
                    votes.iter_mut().zip(best).for_each(|(vote, best)| *vote += weight * best);
                }
            });
        }
        Ok(())
    })?;
    Ok(Array2::from_shape_vec((height, width), votes).expect("one vote a shift"))
}

/// Replaces each score by the largest of itself and the next `count` that lie `step` apart.
#[inline(always)]
fn spread_maxima(scores: &mut [f32], step: usize, count: usize) {
    for _ in 0..count {
        for index in 0..scores.len() - step {
            scores[index] = scores[index].max(scores[index + step]);
        }
    }
}
