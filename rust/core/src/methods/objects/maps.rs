//! What goes into the object network, and what its answer says of a whole picture.

use std::f64::consts::PI;

use fearless_simd::dispatch;
use ndarray::{Array3, ArrayView2, ArrayView3, Axis};

use super::compress;
use super::look::UNIT_RADIUS;
use crate::base::grid::{ensure_indexable, row_major};
use crate::base::strips::ranges;
use crate::image::pointwise::{exp, map, sigmoid};
use crate::{Context, Result, ensure};

/// Of the logarithms of the sizes that the network is at its best with.
const SIZE_SPREAD: f32 = 0.8;

/// Three planes of compressed contrast, from one or three, with sides in a `multiple`. Also tells
/// whether they are blank.
///
/// Zeros look like the network's own padding. A mirror would complete the cut objects.
pub fn network_input(
    contrast: ArrayView3<f32>,
    multiple: u8,
    context: &Context,
) -> Result<(Array3<f32>, bool)> {
    ensure_indexable("a band", &contrast.shape()[1..])?;
    let (count, height, width) = contrast.dim();
    ensure!(matches!(count, 1 | 3) && multiple > 0, "the network takes one or three bands");
    let [down, across] = [height, width].map(|side| side.next_multiple_of(multiple.into()));
    let mut planes = context.zeros((3, down, across));
    let step = context.task_size(planes.len()).div_ceil(across);
    let strips = planes.axis_chunks_iter_mut(Axis(1), step);
    let blanks = context.map(strips.zip(contrast.axis_chunks_iter(Axis(1), step)), |strips| {
        let (mut planes, contrast, mut is_blank) = (strips.0, strips.1, true);
        for (index, mut plane) in planes.outer_iter_mut().enumerate() {
            let band = contrast.index_axis(Axis(0), index % count);
            dispatch!(context.level, _ => for (row, values) in plane.rows_mut().into_iter().zip(band.rows()) {
                let row = row.into_slice().expect("it is row-major");
                let mut bits = 0;
                for (input, &value) in row.iter_mut().zip(&*row_major(values)) {
                    (*input, bits) = (compress(value), bits | value.abs().to_bits());
                }
                is_blank &= bits == 0;
            });
        }
        is_blank
    })?;
    Ok((planes, blanks.into_iter().all(|is_blank| is_blank)))
}

/// Turns the network's votes, in a copy of a relative `scale`, into those of the picture.
pub fn picture_votes(votes: ArrayView3<f32>, scale: f32, context: &Context) -> Result<Array3<f32>> {
    let for_plane = |plane: usize| {
        let offset = if plane == 2 { scale.ln() } else { 0.0 };
        move |value: f32| if plane == 3 { sigmoid(value) } else { value - offset }
    };
    map(votes, for_plane, context)
}

/// The sums of the trust's cube and of its square, where sizes suit the network at a `scale`.
pub fn trust_sums(votes: ArrayView3<f32>, scale: f32, context: &Context) -> Result<[f64; 2]> {
    const LANES: usize = 16;
    ensure!(votes.dim().0 == 4, "votes need four planes");
    let [sizes, trust] = [2, 3].map(|plane| row_major(votes.index_axis_move(Axis(0), plane)));
    let (offset, step) = (scale.ln(), context.task_size(sizes.len()));
    let parts = context.map(sizes.chunks(step).zip(trust.chunks(step)), |(sizes, trust)| {
        let (mut cubes, mut squares) = ([0.0; LANES], [0.0; LANES]);
        let ((sizes, last_sizes), (trust, last_trust)) = (sizes.as_chunks(), trust.as_chunks());
        let padded = |last: &[f32]| std::array::from_fn(|lane| *last.get(lane).unwrap_or(&0.0));
        let last: ([f32; LANES], [f32; LANES]) = (padded(last_sizes), padded(last_trust));
        dispatch!(context.level, _ => for (sizes, trust) in [(sizes, trust), (&[last.0], &[last.1])] {
            for (sizes, trust) in sizes.iter().zip(trust) {
                for lane in 0..LANES {
                    let misfit = (sizes[lane] + offset) / SIZE_SPREAD;
                    let square = trust[lane] * trust[lane] * exp((-0.5 * misfit * misfit).max(-40.0));
                    cubes[lane] += square * trust[lane];
                    squares[lane] += square;
                }
            }
        });
        [cubes, squares].map(|lanes| lanes.into_iter().map(f64::from).sum())
    })?;
    Ok(summed(&parts))
}

/// How many objects the votes stand for, and the sum of the shares of each that are its outline.
///
/// `boundary` has the chance of one for every other row and column of votes: for each 16 pixels.
pub fn outline_shares(
    votes: ArrayView3<f32>,
    boundary: ArrayView2<f32>,
    context: &Context,
) -> Result<[f64; 2]> {
    let ((count, height, width), (rows, columns)) = (votes.dim(), boundary.dim());
    let fits = count == 4 && [rows, columns] == [height, width].map(|side| side.div_ceil(2));
    ensure!(fits && columns > 0, "the boundary needs a value for each four cells of votes");
    let step = context.task_size(8 * boundary.len()).div_ceil(8 * columns);
    let parts = context.map(ranges(rows, step), |rows| {
        let mut sums = [0.0; 2];
        for y in rows {
            for (x, &boundary) in boundary.row(y).iter().enumerate() {
                let [size, trust] = [2, 3].map(|plane| votes[[plane, 2 * y, 2 * x]]);
                let share = f64::from(trust * trust * exp(-2.0 * size));
                sums = [sums[0] + share, sums[1] + share * f64::from(boundary)];
            }
        }
        sums
    })?;
    Ok(summed(&parts).map(|sum| sum * 16.0 / (PI * f64::from(UNIT_RADIUS).powi(2))))
}

fn summed(parts: &[[f64; 2]]) -> [f64; 2] {
    [0, 1].map(|index| parts.iter().map(|part| part[index]).sum())
}
