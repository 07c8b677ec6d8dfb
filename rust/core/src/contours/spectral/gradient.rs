//! sPb: the summed absolute Gaussian derivatives of eigenvectors that are constant on basins.
//!
//! One vector holds a basin's value in sixteen eigenvectors, so no eigenvector is ever painted
//! as an image. Each orientation is steered from the derivatives down and across.

use std::f32::consts::PI;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16};
use ndarray::{ArrayView2, ArrayViewMut3, Axis, aview1};

use crate::base::grid::{mirror, row_major};
use crate::partition::labels::count_labels;
use crate::{Context, Result, ensure};

const ORIENTATIONS: usize = 8;
const LANES: usize = 16;
const REACH: usize = 3;

/// Adds the square root of the sPb of `(basins, N)` eigenvectors to `(8, H, W)` strengths.
pub fn add_spectral_gradient(
    mut oriented: ArrayViewMut3<f32>,
    basins: ArrayView2<i32>,
    vectors: ArrayView2<f32>,
    context: &Context,
) -> Result<()> {
    let (height, width) = basins.dim();
    ensure!(count_labels(basins)? <= vectors.nrows(), "vectors need a row for each basin");
    ensure!(oriented.dim() == (ORIENTATIONS, height, width), "strengths must be 8 x the basins");
    let labels = row_major(basins);
    ensure!(vectors.ncols() <= LANES, "there must be at most {LANES} eigenvectors");
    let mut table = vec![[0.0; LANES]; vectors.nrows() + 1];
    for (entry, row) in table[1..].iter_mut().zip(vectors.outer_iter()) {
        entry.iter_mut().zip(row).for_each(|(lane, &value)| *lane = value);
    }
    let step = context.task_size(labels.len()).div_ceil(4 * width);
    let strips = (0..).step_by(step).zip(oriented.axis_chunks_iter_mut(Axis(1), step));
    context.for_each(strips, |(top, mut strip)| {
        dispatch!(context.level, simd => add_strip(simd, &table, &labels, top, &mut strip));
    })
}

/// A Gaussian of sigma 1 and its derivative from the centre outwards, each of unit L1 norm.
fn kernels() -> ([f32; REACH + 1], [f32; REACH + 1]) {
    let bell: [f32; REACH + 1] = std::array::from_fn(|x| (-0.5 * (x * x) as f32).exp());
    let slope: [f32; REACH + 1] = std::array::from_fn(|x| x as f32 * bell[x]);
    let normalise =
        |half: [f32; REACH + 1]| half.map(|v| v / (2.0 * half.iter().sum::<f32>() - half[0]));
    (normalise(bell), normalise(slope))
}

#[inline(always)]
fn add_strip<S: Simd>(
    simd: S,
    table: &[[f32; LANES]],
    labels: &[i32],
    top: usize,
    strip: &mut ArrayViewMut3<f32>,
) {
    let (width, (bell, slope)) = (strip.dim().2, kernels());
    let turns: [_; ORIENTATIONS] = std::array::from_fn(|k| (k as f32 * PI / 8.0).sin_cos());
    let (height, zero) = (labels.len() / width, f32x16::splat(simd, 0.0));
    let mut columns = vec![[zero; 2]; width.next_multiple_of(LANES) + 2 * REACH];
    let mut roots = vec![[0.0; LANES]; ORIENTATIONS * width.div_ceil(LANES)];
    for (y, mut sums) in (top..).zip(strip.axis_iter_mut(Axis(1))) {
        let window: [_; 2 * REACH + 1] = std::array::from_fn(|step| {
            &labels[mirror((y + step) as isize - REACH as isize, height) * width..][..width]
        });
        for (x, column) in (0..width).zip(&mut columns[REACH..]) {
            let centre = f32x16::load_array(simd, table[window[REACH][x] as usize]);
            let (mut smooth, mut down) = (centre * bell[0], zero);
            for step in 1..=REACH {
                let above = f32x16::load_array(simd, table[window[REACH - step][x] as usize]);
                let below = f32x16::load_array(simd, table[window[REACH + step][x] as usize]);
                smooth = (below + above).mul_add(bell[step], smooth);
                down = (below - above).mul_add(slope[step], down);
            }
            *column = [smooth, down];
        }
        for x in (0..REACH).chain(REACH + width..2 * REACH + width) {
            columns[x] = columns[REACH + mirror(x as isize - REACH as isize, width)];
        }
        let n_runs = width.div_ceil(LANES);
        for (run, columns) in columns.windows(LANES + 2 * REACH).step_by(LANES).enumerate() {
            let (mut across, mut down) = ([zero; LANES], [zero; LANES]);
            for (x, near) in (0..LANES).zip(columns.windows(2 * REACH + 1)) {
                down[x] = near[REACH][1] * bell[0];
                for step in 1..=REACH {
                    let (left, right) = (&near[REACH - step], &near[REACH + step]);
                    across[x] = (right[0] - left[0]).mul_add(slope[step], across[x]);
                    down[x] = (right[1] + left[1]).mul_add(bell[step], down[x]);
                }
            }
            let mut totals = [zero; ORIENTATIONS];
            for (across, down) in transposed(across).into_iter().zip(transposed(down)) {
                for (total, &(sin, cos)) in totals.iter_mut().zip(&turns) {
                    *total += across.mul_sub(cos, down * sin).abs();
                }
            }
            for (k, total) in totals.into_iter().enumerate() {
                roots[k * n_runs + run] = total.sqrt().to_array();
            }
        }
        for (mut sums, roots) in sums.outer_iter_mut().zip(roots.chunks(n_runs)) {
            sums += &aview1(&roots.as_flattened()[..width]);
        }
    }
}

/// Puts pixels in the lanes, in place of eigenvectors.
#[inline(always)]
fn transposed<S: Simd>(mut vectors: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    for _ in 0..LANES.ilog2() {
        let before = vectors;
        for index in 0..LANES / 2 {
            (vectors[2 * index], vectors[2 * index + 1]) =
                before[index].interleave(before[index + LANES / 2]);
        }
    }
    vectors
}
