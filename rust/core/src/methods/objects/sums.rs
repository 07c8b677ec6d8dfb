//! What the network says of each basin, as sums that add up when basins merge.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x8};
use ndarray::{Array2, ArrayView2, ArrayView3, Axis};

use crate::base::grid::row_major;
use crate::partition::labels::{Run, sum_runs};
use crate::{Context, Result, ensure};

pub const N_SUMS: usize = 19;
const LANES: usize = 8;

/// Sums over each of the basins, which are numbered from 1. The first pixel is at `(top, left)`.
///
/// `masks` holds the chances `b` of a boundary and `f` of an object at each pixel. `votes` spans
/// the same ground at any resolution, with the way `(u, v)` to the object's centre, its size `s`
/// and the trust `t` in those. With the weight `w = f (1 - b)`, the columns are the sums of
///
/// ```text
/// 1, y, x, yy, xx, yx, b, f, t, w, wy, wx, w(yy + xx), wu, wv, w(uu + vv), w(yu + xv), ws, wss
/// ```
pub fn basin_sums(
    basins: ArrayView2<i32>,
    masks: ArrayView3<f32>,
    votes: ArrayView3<f32>,
    [top, left]: [f64; 2],
    context: &Context,
) -> Result<Array2<f64>> {
    let ((height, width), (n_votes, rows, columns)) = (basins.dim(), votes.dim());
    ensure!(masks.dim() == (2, height, width), "two masks must cover the basins");
    ensure!(n_votes == 4 && !votes.is_empty(), "votes need four planes");
    let cell = |pixel: usize, pixels: usize, cells: usize| (2 * pixel + 1) * cells / (2 * pixels);
    let across: Vec<_> = (0..width).map(|x| cell(x, width, columns)).collect();
    let across = &across;
    let adder = || {
        // A row of the masks, and of the votes at each pixel, with room for a last whole vector.
        let (mut lines, mut loaded) = ([(); 6].map(|()| vec![0.0; width + LANES]), None);
        move |[_, y]: [usize; 2], runs: &[Run], sums: &mut [f64]| {
            let down = cell(y, height, rows);
            for (line, mask) in lines.iter_mut().zip(masks.index_axis(Axis(1), y).rows()) {
                line[..width].copy_from_slice(&row_major(mask));
            }
            if loaded.replace(down) != Some(down) {
                let votes = votes.index_axis(Axis(1), down);
                for (line, vote) in lines[2..].iter_mut().zip(votes.rows()) {
                    let vote = &*row_major(vote);
                    line.iter_mut().zip(across).for_each(|(value, &at)| *value = vote[at]);
                }
            }
            dispatch!(context.level, simd => for Run { columns, slot } in runs {
                let (start, len) = (columns.start as f64, columns.len() as f64);
                let along = RunSums::of(simd, &lines, columns.clone());
                let parts = along.placed(top + y as f64, left + start, len);
                sums[*slot..][..N_SUMS].iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
            });
        }
    };
    sum_runs(basins, N_SUMS, adder, context)
}

/// Sums along part of one row, with `x` counted from its start.
struct RunSums([f64; 12]);

impl RunSums {
    #[inline(always)]
    fn of<S: Simd>(simd: S, lines: &[Vec<f32>; 6], columns: Range<usize>) -> Self {
        let zero = f32x8::splat(simd, 0.0);
        let (mut sums, mut x) = ([zero; 12], f32x8::from_fn(simd, |lane| lane as f32));
        for first in columns.clone().step_by(LANES) {
            let (mut values, is_inside) = ([zero; 6], x.simd_lt(columns.len() as f32));
            for (values, line) in values.iter_mut().zip(lines) {
                *values = is_inside.select(f32x8::from_slice(simd, &line[first..][..LANES]), zero);
            }
            let [b, f, u, v, s, t] = values;
            let w = f * (f32x8::splat(simd, 1.0) - b);
            let (wx, wu, wv, ws) = (w * x, w * u, w * v, w * s);
            let terms = [b, f, t, w, wx, wx * x, wu, wv, wu * u + wv * v, wv * x, ws, ws * s];
            for (sum, &term) in sums.iter_mut().zip(&terms) {
                *sum += term;
            }
            x += LANES as f32;
        }
        let mut totals = [0.0; 12];
        for (total, sum) in totals.iter_mut().zip(&sums) {
            *total = sum.reduce_sum().into();
        }
        Self(totals)
    }

    /// The sums of [`basin_sums`] for a run of `n` pixels that starts at `(y, x)`.
    #[inline(always)]
    fn placed(&self, y: f64, x: f64, n: f64) -> [f64; N_SUMS] {
        let [b, f, t, w, wx, wxx, wu, wv, squares, wxv, ws, wss] = self.0;
        let middle = x + (n - 1.0) / 2.0;
        let xx = n * (middle * middle + (n * n - 1.0) / 12.0);
        let distances = w * (y * y + x * x) + 2.0 * x * wx + wxx;
        let outward = y * wu + x * wv + wxv;
        let (ny, nx) = (n * y, n * middle);
        [
            n,
            ny,
            nx,
            ny * y,
            xx,
            nx * y,
            b,
            f,
            t,
            w,
            w * y,
            w * x + wx,
            distances,
            wu,
            wv,
            squares,
            outward,
            ws,
            wss,
        ]
    }
}
