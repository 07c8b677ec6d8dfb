//! Texton maps, without ever storing the filter responses.
//!
//! The nearest centre to a pixel's responses is the one with the highest linear score, so each
//! centre is itself a filter. All are written in one basis of separable filters.

use fearless_simd::dispatch;
use ndarray::{Array2, ArrayView2, ArrayView3, Axis, aview1, s};

use crate::base::grid::{ensure_indexable, mirror, row_major};
use crate::base::pairs::Pair;
use crate::base::stencil::{LANES, Stencil};
use crate::image::filters::{Plane, STRIP};
use crate::{Context, Result, ensure};

/// Columns done at a time, so that their responses stay in the first-level cache.
const RUN: usize = 128;

/// Filters that are combinations of outer products of a few one-dimensional kernels.
pub struct SeparableFilters<'a> {
    /// `(R, S)` kernels of odd length.
    pub kernels: ArrayView2<'a, f32>,
    /// `P` products, as the kernel down and the kernel across, sorted by the former.
    pub products: &'a [Pair],
    /// `(K, P)` coefficients of each filter.
    pub weights: ArrayView2<'a, f32>,
    pub biases: &'a [f32],
}

/// The index of the filter with the highest response at each pixel; the first, at a tie.
pub fn strongest_filter(
    image: ArrayView2<f32>,
    filters: &SeparableFilters,
    context: &Context,
) -> Result<Array2<u8>> {
    let SeparableFilters { kernels, products, weights, biases } = *filters;
    let (n_kernels, size) = kernels.dim();
    ensure_indexable("image", image.shape())?;
    ensure!(size % 2 == 1 && size < 256, "kernels must have an odd length under 256");
    ensure!((1..=256).contains(&biases.len()), "there must be 1 to 256 filters");
    ensure!(weights.dim() == (biases.len(), products.len()), "weights must be filters x products");
    ensure!(
        !products.is_empty() && products.as_flattened().iter().all(|&k| (k as usize) < n_kernels),
        "products must name the kernels"
    );
    let (values, width) = (row_major(image), image.ncols());
    let plane = Plane { values: &values, width };
    let stride = plane.padded_width(size / 2);
    let run = RUN.min(width.next_multiple_of(LANES));
    let wide_run = (run + size - 1).next_multiple_of(LANES);
    let down = Stencil::new(steps(size, stride), vec![0.0; n_kernels], |k, tap| kernels[[k, tap]]);
    let across: Vec<_> = (products.chunk_by(|a, b| a[0] == b[0]))
        .map(|family| {
            let weight = |member: usize, tap| kernels[[family[member][1] as usize, tap]];
            (family[0][0] as usize, Stencil::new(steps(size, 1), vec![0.0; family.len()], weight))
        })
        .collect();
    let score = Stencil::new(steps(products.len(), run), biases.to_vec(), |k, p| weights[[k, p]]);

    let mut winners = vec![0; values.len()];
    let lengths = [0, n_kernels * wide_run, products.len() * run, biases.len() * run];
    context.for_each(winners.chunks_mut(STRIP * width).enumerate(), |(strip, rows)| {
        let [padded, columns, responses, scores] = &mut lengths.map(|len| vec![0.0; len]);
        plane.pad_rows(strip * STRIP, rows.len() / width, size / 2, padded);
        padded.resize(padded.len() + wide_run, 0.0);
        for (y, row) in rows.chunks_mut(width).enumerate() {
            for (piece, winners) in row.chunks_mut(run).enumerate() {
                down.apply(context.level, &padded[y * stride + piece * run..], columns);
                let mut unfilled = &mut responses[..];
                for (kernel, stencil) in &across {
                    let (family, rest) = unfilled.split_at_mut(stencil.n_outputs() * run);
                    stencil.apply(context.level, &columns[kernel * wide_run..], family);
                    unfilled = rest;
                }
                score.apply(context.level, responses, scores);
                dispatch!(context.level, _ => pick_highest(scores, run, winners));
            }
        }
    })?;
    Ok(Array2::from_shape_vec(image.dim(), winners).expect("one index a pixel"))
}

/// The `(F, N)` responses of `(F, S, S)` filters at some pixels, given as flat indices.
pub fn sample_filters(
    image: ArrayView2<f32>,
    filters: ArrayView3<f32>,
    pixels: &[i32],
    context: &Context,
) -> Result<Array2<f32>> {
    const BATCH: usize = 64;
    let ((height, width), (n_filters, size, across)) = (image.dim(), filters.dim());
    ensure_indexable("image", image.shape())?;
    ensure!(n_filters > 0 && size == across && size % 2 == 1, "filters must be odd squares");
    ensure!(pixels.iter().all(|&at| (at as usize) < image.len()), "pixels must lie in the image");
    let (values, filters, n_taps) = (row_major(image), row_major(filters), size * size);
    let weight = |filter: usize, tap: usize| filters[filter * n_taps + tap];
    let stencil = Stencil::new(steps(n_taps, BATCH), vec![0.0; n_filters], weight);
    let mut responses = context.zeros((n_filters, pixels.len()));
    let batches = responses.axis_chunks_iter_mut(Axis(1), BATCH).zip(pixels.chunks(BATCH));
    context.for_each(batches, |(mut responses, pixels)| {
        let (mut patches, mut sums) = (vec![[0.0; BATCH]; n_taps], vec![0.0; n_filters * BATCH]);
        let mut columns = vec![0; size];
        for (lane, &pixel) in (0..BATCH).zip(pixels) {
            let [top, left] = [pixel as usize / width, pixel as usize % width]
                .map(|centre| centre as isize - size as isize / 2);
            columns.iter_mut().zip(left..).for_each(|(column, x)| *column = mirror(x, width));
            for (y, taps) in (top..).zip(patches.chunks_exact_mut(size)) {
                let row = &values[mirror(y, height) * width..][..width];
                taps.iter_mut().zip(&columns).for_each(|(tap, &x)| tap[lane] = row[x]);
            }
        }
        stencil.apply(context.level, patches.as_flattened(), &mut sums);
        for (mut row, sums) in responses.outer_iter_mut().zip(sums.chunks(BATCH)) {
            row.assign(&aview1(&sums[..pixels.len()]));
        }
    })?;
    Ok(responses)
}

/// A step of k-means: the nearest of `(K, D)` centres to each of `(N, D)` points, which are best
/// in column-major order, and the `(K, D)` sums of each centre's points.
pub fn assign_to_centres(
    points: ArrayView2<f32>,
    centres: ArrayView2<f32>,
    context: &Context,
) -> Result<(Vec<u8>, Array2<f64>)> {
    let (n_centres, n_axes) = centres.dim();
    ensure!((1..=256).contains(&n_centres), "there must be 1 to 256 centres");
    ensure!(points.ncols() == n_axes && n_axes > 0, "points and centres must have the same axes");
    let biases = centres.outer_iter().map(|centre| -0.5 * centre.dot(&centre)).collect();
    let score = Stencil::new(steps(n_axes, RUN), biases, |centre, axis| centres[[centre, axis]]);
    let (mut nearest, step) =
        (context.filled(points.nrows(), 0), context.task_size(points.nrows()));
    let tasks = nearest.chunks_mut(step).zip(points.axis_chunks_iter(Axis(0), step));
    let parts = context.map(tasks, |(nearest, points)| {
        let (mut planes, mut scores) = (Array2::zeros((n_axes, RUN)), vec![0.0; n_centres * RUN]);
        let mut sums = vec![[0.0; 256]; n_axes];
        for (nearest, points) in nearest.chunks_mut(RUN).zip(points.axis_chunks_iter(Axis(0), RUN))
        {
            planes.slice_mut(s![.., ..nearest.len()]).assign(&points.t());
            let planes = planes.as_slice().expect("they are row-major");
            score.apply(context.level, planes, &mut scores);
            dispatch!(context.level, _ => pick_highest(&scores, RUN, nearest));
            for (sums, values) in sums.iter_mut().zip(planes.chunks(RUN)) {
                for (&centre, &value) in nearest.iter().zip(values) {
                    sums[usize::from(centre)] += f64::from(value);
                }
            }
        }
        sums
    })?;
    let total = |(centre, axis): (usize, usize)| parts.iter().map(|sums| sums[axis][centre]).sum();
    Ok((nearest, Array2::from_shape_fn(centres.dim(), total)))
}

fn steps(count: usize, step: usize) -> Vec<usize> {
    (0..count).map(|index| index * step).collect()
}

#[inline(always)]
fn pick_highest(scores: &[f32], run: usize, winners: &mut [u8]) {
    let (mut highest, mut indices) = ([f32::NEG_INFINITY; RUN], [0_u32; RUN]);
    for (index, scores) in (0..).zip(scores.chunks_exact(run)) {
        for ((highest, best), &score) in highest.iter_mut().zip(&mut indices).zip(scores) {
            *best = if score > *highest { index } else { *best };
            *highest = if score > *highest { score } else { *highest };
        }
    }
    winners.iter_mut().zip(indices).for_each(|(winner, index)| *winner = index as u8);
}
