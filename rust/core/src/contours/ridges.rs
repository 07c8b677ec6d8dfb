//! The crest lines of boundary strength, and the distance to them.

use std::convert::identity;
use std::f32::consts::{PI, SQRT_2};

use fearless_simd::dispatch;
use ndarray::{Array2, ArrayView2, ArrayView3};

use crate::base::grid::{ensure_indexable, row_major};
use crate::image::filters::{Plane, STRIP};
use crate::{Context, Result, ensure};

/// The pixels in a task that goes through several planes.
const RUN: usize = 4096;

/// The largest of `(K, H, W)` oriented strengths at each pixel, and its index.
pub fn strongest(
    oriented: ArrayView3<f32>,
    context: &Context,
) -> Result<(Array2<f32>, Array2<u8>)> {
    ensure_indexable("oriented", oriented.shape())?;
    let (count, height, width) = oriented.dim();
    ensure!(count <= 256, "there must be at most 256 orientations");
    let (values, len) = (row_major(oriented), height * width);
    let (mut strengths, mut indices) = (context.filled(len, 0.0), context.filled(len, 0));
    let runs = strengths.chunks_mut(RUN).zip(indices.chunks_mut(RUN)).enumerate();
    context.for_each(runs, |(run, (strengths, indices))| {
        strengths.copy_from_slice(&values[run * RUN..][..strengths.len()]);
        dispatch!(context.level, _ => for k in 1..count {
            let best = strengths.iter_mut().zip(indices.iter_mut());
            for ((strength, index), &value) in best.zip(&values[k * len + run * RUN..]) {
                *index = if value > *strength { k as u8 } else { *index };
                *strength = if value > *strength { value } else { *strength };
            }
        });
    })?;
    let shape = (height, width);
    Ok((
        Array2::from_shape_vec(shape, strengths).expect("one value a pixel"),
        Array2::from_shape_vec(shape, indices).expect("one index a pixel"),
    ))
}

/// Zeroes each pixel that is weaker than the point one pixel away on either side of its boundary.
///
/// That boundary runs at `orientation * pi / n_orientations`, below pi. Points are interpolated linearly.
pub fn suppress_non_maxima(
    strength: ArrayView2<f32>,
    orientation: ArrayView2<u8>,
    n_orientations: usize,
    context: &Context,
) -> Result<Array2<f32>> {
    ensure_indexable("strength", strength.shape())?;
    ensure!(strength.dim() == orientation.dim(), "orientation must have the strength's shape");
    let (values, indices) = (row_major(strength), row_major(orientation));
    let directions: [_; 256] = std::array::from_fn(|k| {
        <[f32; 2]>::from((k as f32 * PI / n_orientations as f32).sin_cos())
    });
    let plane = Plane { values: &values, width: strength.ncols() };
    thinned(plane, &indices, |k| directions[usize::from(k)], context)
}

/// The slope of the steepest band where that is a maximum across the edge, and else 0.
///
/// Each band has two planes of `slopes`: down, and to the right.
pub fn steepest_crests(slopes: &[[ArrayView2<f32>; 2]], context: &Context) -> Result<Array2<f32>> {
    ensure!(!slopes.is_empty(), "there must be a band");
    ensure_indexable("slopes", slopes[0][0].shape())?;
    let (height, width) = slopes[0][0].dim();
    let fits = slopes.as_flattened().iter().all(|plane| plane.dim() == (height, width));
    ensure!(fits, "the slopes must have one shape");
    let bands = Vec::from_iter(slopes.iter().map(|band| band.map(row_major)));
    let mut lengths = context.filled(height * width, 0.0);
    let mut vectors = context.filled(height * width, [0.0; 2]);
    let runs = lengths.chunks_mut(RUN).zip(vectors.chunks_mut(RUN)).enumerate();
    context.for_each(runs, |(run, (lengths, vectors))| {
        dispatch!(context.level, _ => {
            for [downs, rights] in &bands {
                let band = downs[run * RUN..].iter().zip(&rights[run * RUN..]);
                let best = lengths.iter_mut().zip(vectors.iter_mut());
                for ((square, [y, x]), (&down, &right)) in best.zip(band) {
                    let own = down * down + right * right;
                    (*square, *y, *x) = if own > *square { (own, down, right) } else { (*square, *y, *x) };
                }
            }
            for (length, [y, x]) in lengths.iter_mut().zip(vectors) {
                *length = length.sqrt();
                // The edge runs across the slope, at an angle whose sine is not negative.
                let scale = length.max(f32::MIN_POSITIVE).recip().copysign(*y);
                (*y, *x) = (*y * scale, -*x * scale);
            }
        });
    })?;
    thinned(Plane { values: &lengths, width }, &vectors, identity, context)
}

/// Keeps the crests. Each pixel's `direction` is the sine and the cosine along its boundary.
fn thinned<T: Copy + Sync>(
    plane: Plane,
    orientations: &[T],
    direction: impl Fn(T) -> [f32; 2] + Sync,
    context: &Context,
) -> Result<Array2<f32>> {
    let (len, width, stride) = (plane.values.len(), plane.width, plane.padded_width(1));
    let mut thin = context.filled(len, 0.0);
    let strips = thin.chunks_mut(STRIP * width).zip(orientations.chunks(STRIP * width));
    context.for_each(strips.enumerate(), |(strip, (rows, orientations))| {
        let (mut padded, mut along) = (Vec::new(), Vec::new());
        plane.pad_rows(strip * STRIP, rows.len() / width, 1, &mut padded);
        for (y, (row, own)) in rows.chunks_mut(width).zip(orientations.chunks(width)).enumerate() {
            along.clear();
            along.extend(own.iter().copied().map(&direction));
            dispatch!(context.level, _ => keep_crests(&padded[y * stride..], stride, &along, row));
        }
    })?;
    Ok(Array2::from_shape_vec((len / width, width), thin).expect("one value a pixel"))
}

/// Thins a row, given the three padded ones about it, and the sine and cosine along each boundary.
#[inline(always)]
fn keep_crests(padded: &[f32], stride: usize, along: &[[f32; 2]], row: &mut [f32]) {
    let width = row.len();
    let [above, level, below] = [0, 1, 2].map(|y| &padded[y * stride..][..width + 2]);
    for (x, &[sin, cos]) in (0..width).zip(&along[..width]) {
        let (centre, slant) = (level[x + 1], cos.abs());
        let rise = |vertical: f32, sideways: f32, diagonal: f32| {
            sin * (1.0 - slant) * (vertical - centre)
                + slant * (1.0 - sin) * (sideways - centre)
                + sin * slant * (diagonal - centre)
        };
        let [left, right] =
            [[level[x], above[x], below[x]], [level[x + 2], above[x + 2], below[x + 2]]];
        let (ahead, behind) = if cos < 0.0 { (left, right) } else { (right, left) };
        let rises =
            [rise(above[x + 1], ahead[0], ahead[1]), rise(below[x + 1], behind[0], behind[2])];
        row[x] = if (rises[0] <= 0.0) & (rises[1] <= 0.0) { centre } else { 0.0 };
    }
}

/// The length of the shortest path of straight and diagonal steps out of the `floor`.
pub fn distance_to_edges(floor: ArrayView2<bool>, context: &Context) -> Result<Array2<f32>> {
    ensure_indexable("floor", floor.shape())?;
    let width = floor.ncols();
    let start = |&is_floor: &bool| if is_floor { f32::INFINITY } else { 0.0 };
    let mut distances: Vec<_> = row_major(floor).iter().map(start).collect();
    // The second sweep is the first on the image turned by half.
    for _ in 0..2 {
        let mut above = vec![f32::INFINITY; width + 2];
        for row in distances.chunks_mut(width) {
            context.check()?;
            let mut left = f32::INFINITY;
            for (distance, near) in row.iter_mut().zip(above.windows(3)) {
                let from_above = distance.min(near[1] + 1.0).min(near[0].min(near[2]) + SQRT_2);
                left = from_above.min(left + 1.0);
                *distance = left;
            }
            above[1..=width].copy_from_slice(row);
        }
        distances.reverse();
    }
    Ok(Array2::from_shape_vec(floor.dim(), distances).expect("one distance a pixel"))
}
