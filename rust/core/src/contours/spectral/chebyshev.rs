//! A low-pass filter for signals on a graph: a Chebyshev polynomial of its Laplacian.
//!
//! Sixteen signals fill the vector lanes, so an entry of the matrix costs one multiplication.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16};
use ndarray::{Array2, Array3, ArrayView2, ArrayViewMut3, Axis, aview1, s};

use super::sparse::{Entry, SparseRows};
use crate::base::strips::ranges;
use crate::{Context, Result, ensure};

const LANES: usize = 16;
/// Rows are padded to a multiple of this.
const RUN: usize = 4;

/// Some rows of `D^-1 W`, where `D` holds the row sums of `W`.
struct Walk {
    /// Each with its number of runs, by which they are sorted so that branches are foreseen.
    rows: Vec<(u32, u32)>,
    runs: Vec<[Entry; RUN]>,
}

/// Filters `(N, M)` signals, for `M` a multiple of 16. With the results `X`, it returns the
/// `(3, M, M)` inner products, weighted by `D`, of `X` and `X`, `X` and `LX`, and `LX` and `LX`.
///
/// `L = I - D^-1 W` has eigenvalues in `[0, 2]`. The filter is the polynomial of the fourth kind
/// on `[cutoff, 2]`, which grows fast below the cutoff, and unlike the first kind falls above it.
pub fn low_pass(
    matrix: &SparseRows,
    signals: ArrayView2<f32>,
    cutoff: f32,
    degree: usize,
    context: &Context,
) -> Result<(Array2<f32>, Array3<f64>)> {
    let (size, count) = signals.dim();
    matrix.check(size)?;
    ensure!(count.is_multiple_of(LANES), "signals must come in sets of {LANES}");
    let batches = Vec::from_iter(ranges(size, context.batch_size(4 * size).div_ceil(4)));
    let walks = context.map(batches.clone(), |rows| Walk::new(matrix, rows))?;
    let mut results = context.zeros((2, size, count));
    let sets = signals.axis_chunks_iter(Axis(1), LANES);
    context.try_map(sets.zip(results.axis_chunks_iter_mut(Axis(2), LANES)), |(set, results)| {
        dispatch!(context.level, simd => filter(simd, &walks, set, cutoff, degree, results, context))
    })?;
    let parts = context.map(batches, |rows| {
        let mut both = results.slice(s![.., rows.clone(), ..]).mapv(f64::from);
        for (row, mut values) in rows.zip(both.axis_iter_mut(Axis(1))) {
            values *= matrix.row_sum(row).sqrt();
        }
        let side = |index| both.index_axis(Axis(0), index);
        [(0, 0), (0, 1), (1, 1)].map(|(left, right)| side(left).t().dot(&side(right)))
    })?;
    let mut products = Array3::zeros((3, count, count));
    for part in &parts {
        products.outer_iter_mut().zip(part).for_each(|(mut sum, term)| sum += term);
    }
    Ok((results.index_axis_move(Axis(0), 0), products))
}

impl Walk {
    fn new(matrix: &SparseRows, rows: Range<usize>) -> Self {
        let n_runs = |row| matrix.row(row).len().div_ceil(RUN) as u32;
        let mut rows: Vec<_> = rows.map(|row| (row as u32, n_runs(row))).collect();
        rows.sort_by_key(|&(_, n_runs)| n_runs);
        let mut entries = Vec::new();
        for &(row, _) in &rows {
            let gain = matrix.row_sum(row as usize).recip();
            let share = |(column, value): Entry| (column, (f64::from(value) * gain) as f32);
            entries.extend(matrix.row(row as usize).map(share));
            entries.resize(entries.len().next_multiple_of(RUN), (row, 0.0));
        }
        Self { rows, runs: entries.as_chunks().0.to_vec() }
    }
}

#[inline(always)]
fn filter<S: Simd>(
    simd: S,
    walks: &[Walk],
    signals: ArrayView2<f32>,
    cutoff: f32,
    degree: usize,
    mut results: ArrayViewMut3<f32>,
    context: &Context,
) -> Result<()> {
    let mut current = Vec::with_capacity(signals.nrows());
    for row in signals.outer_iter() {
        current.push(f32x16::from_fn(simd, |lane| row[lane]));
    }
    // The recurrence of the fourth kind starts as if the term before the first were its negative.
    let mut previous = current.clone();
    for vector in &mut previous {
        *vector = -*vector;
    }
    let gains = [4.0, 2.0 * cutoff].map(|gain| gain / (2.0 - cutoff));
    for _ in 0..degree {
        context.check()?;
        step(simd, walks, gains, &current, &mut previous);
        std::mem::swap(&mut current, &mut previous);
    }
    previous.fill(f32x16::splat(simd, 0.0));
    step(simd, walks, [-1.0, 1.0], &current, &mut previous);
    for (mut plane, vectors) in results.outer_iter_mut().zip([current, previous]) {
        for (mut row, vector) in plane.outer_iter_mut().zip(&vectors) {
            row.assign(&aview1(vector.as_slice()));
        }
    }
    Ok(())
}

/// Sets `other` to `gains[0] D^-1 W source + gains[1] source - other`.
#[inline(always)]
fn step<S: Simd>(
    simd: S,
    walks: &[Walk],
    gains: [f32; 2],
    source: &[f32x16<S>],
    other: &mut [f32x16<S>],
) {
    let other = &mut other[..source.len()];
    for walk in walks {
        let mut runs = &walk.runs[..];
        for &(row, n_runs) in &walk.rows {
            let mut sums = [f32x16::splat(simd, 0.0); 2];
            for run in runs.split_off(..n_runs as usize).expect("each row has its runs") {
                for (index, &(column, share)) in run.iter().enumerate() {
                    sums[index % 2] = source[column as usize].mul_add(share, sums[index % 2]);
                }
            }
            let rest = source[row as usize].mul_sub(gains[1], other[row as usize]);
            other[row as usize] = (sums[0] + sums[1]).mul_add(gains[0], rest);
        }
    }
}
