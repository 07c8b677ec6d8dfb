//! sPb: the summed absolute Gaussian derivatives of eigenvectors that are constant on basins.
//!
//! One vector holds a basin's value in sixteen eigenvectors, so no eigenvector is ever painted
//! as an image. Each orientation is steered from the derivatives down and across.

use std::f32::consts::PI;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16};
use ndarray::{ArrayView2, ArrayViewMut2, ArrayViewMut3, Axis};

use crate::base::grid::{mirror, row_major};
use crate::partition::labels::count_labels;
use crate::{Context, Result, ensure};

const ORIENTATIONS: usize = 8;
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
    ensure!(vectors.ncols() <= 16, "there must be at most 16 eigenvectors");
    let mut table = vec![[0.0; 16]; vectors.nrows() + 1];
    for (entry, row) in table[1..].iter_mut().zip(vectors.outer_iter()) {
        entry.iter_mut().zip(row).for_each(|(lane, &value)| *lane = value);
    }
    context.for_each(oriented.axis_iter_mut(Axis(1)).enumerate(), |(y, sums)| {
        let columns = &mut Vec::with_capacity(width + 2 * REACH);
        let window = std::array::from_fn(|step| {
            &labels[mirror((y + step) as isize - REACH as isize, height) * width..][..width]
        });
        dispatch!(context.level, simd => add_row(simd, &table, window, columns, sums));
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
fn add_row<S: Simd>(
    simd: S,
    table: &[[f32; 16]],
    window: [&[i32]; 2 * REACH + 1],
    columns: &mut Vec<[[f32; 16]; 2]>,
    mut sums: ArrayViewMut2<f32>,
) {
    let (bell, slope) = kernels();
    let turns: [_; ORIENTATIONS] = std::array::from_fn(|k| (k as f32 * PI / 8.0).sin_cos());
    let width = sums.ncols();
    columns.clear();
    for x in -(REACH as isize)..(width + REACH) as isize {
        let x = mirror(x, width);
        let centre = f32x16::load_array(simd, table[window[REACH][x] as usize]);
        let (mut smooth, mut down) = (centre * bell[0], f32x16::splat(simd, 0.0));
        for step in 1..=REACH {
            let above = f32x16::load_array(simd, table[window[REACH - step][x] as usize]);
            let below = f32x16::load_array(simd, table[window[REACH + step][x] as usize]);
            smooth = (below + above).mul_add(bell[step], smooth);
            down = (below - above).mul_add(slope[step], down);
        }
        columns.push([smooth.to_array(), down.to_array()]);
    }
    for (mut sums, near) in sums.columns_mut().into_iter().zip(columns.windows(2 * REACH + 1)) {
        let mut across = f32x16::splat(simd, 0.0);
        let mut down = f32x16::load_array(simd, near[REACH][1]) * bell[0];
        for step in 1..=REACH {
            let (left, right) = (&near[REACH - step], &near[REACH + step]);
            let change = f32x16::load_array(simd, right[0]) - f32x16::load_array(simd, left[0]);
            let both = f32x16::load_array(simd, right[1]) + f32x16::load_array(simd, left[1]);
            across = change.mul_add(slope[step], across);
            down = both.mul_add(bell[step], down);
        }
        let mut steered = [across; ORIENTATIONS];
        for (response, &(sin, cos)) in steered.iter_mut().zip(&turns) {
            *response = across.mul_sub(cos, down * sin).abs();
        }
        // Summing neighbouring lanes four times leaves each orientation's total in one lane.
        let [a, b, c, d, e, f, g, h] = steered;
        let halves = fold(fold(fold(a, b), fold(c, d)), fold(fold(e, f), fold(g, h)));
        let totals = fold(halves, halves).sqrt().to_array();
        for k in 0..ORIENTATIONS {
            sums[k] += totals[k];
        }
    }
}

#[inline(always)]
fn fold<S: Simd>(a: f32x16<S>, b: f32x16<S>) -> f32x16<S> {
    a.unzip_low(b) + a.unzip_high(b)
}
