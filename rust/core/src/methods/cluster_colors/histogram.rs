//! Joint histograms of up to three channels, and the moments of classes.

use fearless_simd::dispatch;
use ndarray::{Array2, Array3, ArrayView2, ArrayView3};
use rayon::prelude::*;

use crate::base::grid::{ensure_indexable, row_major};
use crate::{Context, Result, ensure};

pub const MAX_CHANNELS: usize = 3;
const MAX_BINS: usize = 256;
const MAX_CLASSES: usize = 1 << 12;
/// Pixels in one task. Being fixed, it keeps the rounding of sums apart from the thread count.
const CHUNK: usize = 1 << 16;

/// Checks that `bands` are one to three planes of the given shape.
pub(super) fn ensure_bands(bands: ArrayView3<f32>, shape: (usize, usize)) -> Result<()> {
    ensure_indexable("bands", &bands.shape()[1..])?;
    let (n_channels, height, width) = bands.dim();
    ensure!((1..=MAX_CHANNELS).contains(&n_channels), "there are {n_channels} bands, not 1 to 3");
    ensure!((height, width) == shape, "the bands must have the shape {shape:?}");
    Ok(())
}

/// Each pixel's cell in a row-major histogram with `n_bins` bins a channel, numbered from 1.
///
/// Cell 0 is left for the caller's masked pixels.
pub fn histogram_cells(
    bands: ArrayView3<f32>,
    n_bins: usize,
    context: &Context,
) -> Result<Array2<i32>> {
    let (_, height, width) = bands.dim();
    ensure_bands(bands, (height, width))?;
    ensure!((1..=MAX_BINS).contains(&n_bins), "n_bins must be from 1 to {MAX_BINS}, not {n_bins}");
    let values = row_major(bands);
    let mut cells = vec![0; height * width];
    cells.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, cells)| {
        for plane in values.chunks_exact(height * width) {
            dispatch!(context.level, _ => append_bins(cells, &plane[chunk * CHUNK..], n_bins));
        }
        cells.iter_mut().for_each(|cell| *cell += 1);
    });
    Ok(Array2::from_shape_vec((height, width), cells).expect("one cell a pixel"))
}

/// Appends each value's bin to its cell, as a digit in base `n_bins`.
#[inline(always)]
fn append_bins(cells: &mut [i32], values: &[f32], n_bins: usize) {
    // Adding 2^23 leaves a whole number in the low bits. Unlike `as i32`, that vectorises.
    const SHIFT: f32 = (1 << 23) as f32;
    let last = n_bins as f32 - 1.0;
    for (cell, value) in cells.iter_mut().zip(values) {
        let bin = (value * n_bins as f32).floor().min(last).max(0.0);
        *cell = *cell * n_bins as i32 + ((bin + SHIFT).to_bits() - SHIFT.to_bits()) as i32;
    }
}

/// How many pixels lie in each cell from 0 to `n_cells`.
pub fn count_cells(cells: ArrayView2<i32>, n_cells: usize) -> Result<Vec<i32>> {
    ensure_indexable("cells", cells.shape())?;
    ensure!(n_cells <= MAX_BINS.pow(3), "{n_cells} cells are too many");
    let mut counts = vec![0; n_cells + 1];
    for &cell in row_major(cells).iter() {
        ensure!(cell as usize <= n_cells, "cell {cell} is not from 0 to {n_cells}");
        counts[cell as usize] += 1;
    }
    Ok(counts)
}

/// For each class, the sum of `v v'` over its pixels, where `v` is 1 followed by the colour.
///
/// The `(n_classes, C + 1, C + 1)` result holds the size, the sum and the sum of squares.
pub fn class_moments(
    bands: ArrayView3<f32>,
    labels: ArrayView2<i32>,
    n_classes: usize,
    context: &Context,
) -> Result<Array3<f64>> {
    ensure_bands(bands, labels.dim())?;
    ensure!(n_classes <= MAX_CLASSES, "{n_classes} classes are more than {MAX_CLASSES}");
    let side = bands.dim().0 + 1;
    let (values, labels) = (row_major(bands), row_major(labels));
    let planes: Vec<_> = values.chunks_exact(labels.len()).collect();
    let partial_sums = labels.par_chunks(CHUNK).enumerate().map(|(chunk, labels)| {
        context.check()?;
        // A missing channel repeats the first, and is left out of the result.
        let colors = std::array::from_fn(|c| &planes[c % planes.len()][chunk * CHUNK..]);
        dispatch!(context.level, _ => sum_products(colors, labels, n_classes))
    });
    let partial_sums: Vec<_> = partial_sums.collect::<Result<_>>()?;
    Ok(Array3::from_shape_fn((n_classes, side, side), |(class, row, column)| {
        partial_sums.iter().map(|sums| sums[class + 1][row][column]).sum()
    }))
}

#[inline(always)]
fn sum_products(
    [first, second, third]: [&[f32]; MAX_CHANNELS],
    labels: &[i32],
    n_classes: usize,
) -> Result<Vec<[[f64; 4]; 4]>> {
    let mut sums = vec![[[0.0; 4]; 4]; n_classes + 1];
    for (((&label, &a), &b), &c) in labels.iter().zip(first).zip(second).zip(third) {
        ensure!(label as usize <= n_classes, "label {label} is not from 0 to {n_classes}");
        let vector = [1.0, f64::from(a), f64::from(b), f64::from(c)];
        let sum = &mut sums[label as usize];
        for row in 0..4 {
            for column in 0..4 {
                sum[row][column] += vector[row] * vector[column];
            }
        }
    }
    Ok(sums)
}
