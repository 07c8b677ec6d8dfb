//! Histograms of edge directions, which look alike for a light object and a dark one.

use std::array;
use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use fearless_simd::dispatch;
use ndarray::{Array3, ArrayView3};
use rayon::prelude::*;

use super::CELL;
use crate::base::grid::{ensure_indexable, row_major};
use crate::{Context, Result, ensure};

pub const N_DIRECTIONS: usize = 8;

type Histogram = [f32; N_DIRECTIONS];

/// Maps `(C, H, W)` channels to `(H / CELL - 1, W / CELL - 1, N_DIRECTIONS)` histograms.
///
/// A cell gathers the gradients of the `2 CELL` square of pixels around it, weighted by a tent,
/// so cell `(0, 0)` is centred on the pixel corner `(CELL, CELL)`. It is divided by the mean
/// strength of its 3 x 3 neighbourhood plus `faint`, and its square root is taken. NaN stands for
/// a pixel outside the image, which has no edges.
pub fn edge_cells(channels: ArrayView3<f32>, faint: f32, context: &Context) -> Result<Array3<f32>> {
    ensure_indexable("channels", channels.shape())?;
    let (_, height, width) = channels.dim();
    ensure!(height.min(width) >= 2 * CELL, "channels need {} pixels each way", 2 * CELL);
    let (n_rows, n_columns) = (height / CELL - 1, width / CELL - 1);
    let pixels = row_major(channels);
    let planes: Vec<_> = pixels.chunks(height * width).collect();
    // Each band of `CELL` pixel rows feeds the cells above it and the cells below it.
    let bands: Vec<_> = (0..=n_rows)
        .into_par_iter()
        .map(|band| {
            context.check()?;
            Ok(dispatch!(context.level, _ => gather_band(&planes, width, band)))
        })
        .collect::<Result<_>>()?;
    let mut cells = Array3::from_shape_fn((n_rows, n_columns, N_DIRECTIONS), |(y, x, k)| {
        bands[y][1][x][k] + bands[y + 1][0][x][k]
    });
    normalise(&mut cells, faint);
    Ok(cells)
}

#[inline(always)]
fn gather_band(planes: &[&[f32]], width: usize, band: usize) -> [Vec<Histogram>; 2] {
    let rising: [f32; CELL] = array::from_fn(|step| (step as f32 + 0.5) / (CELL * CELL) as f32);
    let falling: [f32; CELL] = array::from_fn(|step| rising[CELL - 1 - step]);
    let (cosines, sines): (Histogram, Histogram) = (
        array::from_fn(|k| (TAU * k as f32 / N_DIRECTIONS as f32).cos()),
        array::from_fn(|k| (TAU * k as f32 / N_DIRECTIONS as f32).sin()),
    );
    let n_columns = width / CELL - 1;
    let mut halves = [(); 2].map(|()| vec![[0.0; N_DIRECTIONS]; n_columns]);
    let (mut along, mut across, mut strengths) =
        (vec![0.0; width], vec![0.0; width], vec![0.0; width]);
    for step in 0..CELL {
        doubled_gradients(planes, band * CELL + step, &mut along, &mut across, &mut strengths);
        let mut from_left = [0.0; N_DIRECTIONS];
        for block in 0..=n_columns {
            let (mut to_left, mut to_right) = (from_left, [0.0; N_DIRECTIONS]);
            for (offset, x) in (block * CELL..(block + 1) * CELL).enumerate() {
                let (along, across, cutoff) = (along[x], across[x], FRAC_1_SQRT_2 * strengths[x]);
                for k in 0..N_DIRECTIONS {
                    // `max` also turns NaN into 0.
                    let share = (along * cosines[k] + across * sines[k] - cutoff).max(0.0);
                    to_left[k] += falling[offset] * share;
                    to_right[k] += rising[offset] * share;
                }
            }
            if block > 0 {
                for (half, weight) in halves.iter_mut().zip([falling[step], rising[step]]) {
                    let cell = &mut half[block - 1];
                    (0..N_DIRECTIONS).for_each(|k| cell[k] += weight * to_left[k]);
                }
            }
            from_left = to_right;
        }
    }
    halves
}

/// One row's gradients with their angles doubled, so that opposite ones add up over the channels.
#[inline(always)]
fn doubled_gradients(
    planes: &[&[f32]],
    y: usize,
    along: &mut [f32],
    across: &mut [f32],
    strengths: &mut [f32],
) {
    let width = along.len();
    along.fill(0.0);
    across.fill(0.0);
    for plane in planes {
        let last = plane.len() / width - 1;
        let [above, here, below] =
            [y.saturating_sub(1), y, last.min(y + 1)].map(|y| &plane[y * width..][..width]);
        let (along, across) = (&mut along[1..width - 1], &mut across[1..width - 1]);
        for x in 0..width - 2 {
            let (dx, dy) = (here[x + 2] - here[x], below[x + 1] - above[x + 1]);
            along[x] += dx * dx - dy * dy;
            across[x] += 2.0 * dx * dy;
        }
    }
    for ((along, across), strength) in along.iter_mut().zip(across).zip(strengths) {
        *strength = (*along * *along + *across * *across).sqrt().sqrt();
        let inverse = 1.0 / (*strength + 1e-9);
        *along *= inverse;
        *across *= inverse;
    }
}

fn normalise(cells: &mut Array3<f32>, faint: f32) {
    let (n_rows, n_columns, _) = cells.dim();
    let (cells, _) = cells.as_slice_mut().expect("row-major").as_chunks_mut::<N_DIRECTIONS>();
    let totals: Vec<f32> = cells.iter().map(|cell| cell.iter().sum()).collect();
    let near =
        |index: usize, len: usize| [index.saturating_sub(1), index, (index + 1).min(len - 1)];
    for (y, row) in cells.chunks_mut(n_columns).enumerate() {
        let rows = near(y, n_rows).map(|y| &totals[y * n_columns..][..n_columns]);
        for (x, cell) in row.iter_mut().enumerate() {
            let around: f32 =
                near(x, n_columns).iter().map(|&x| rows[0][x] + rows[1][x] + rows[2][x]).sum();
            let gain = 1.0 / (around / 9.0 + faint);
            cell.iter_mut().for_each(|value| *value = (*value * gain).sqrt());
        }
    }
}
