//! Regions of a volume, as the scorers can judge them: by their sections.
//!
//! Seen along an axis, a solid has the moments and votes of its *typical section*, the mean of
//! those in which its voxels lie. Its sums, with that axis left out, are those of the section times
//! a thickness.

use super::look::{self, Looks, lane_of, set_lane};
use super::solids::N_SUMS;
use crate::methods::scoring::{LANES, Lanes};

// The columns of `solid_sums`. Up to `OUTWARD`, those that are not `MASKS` have one for each axis.
const PLACE: usize = 1;
const SQUARE: usize = 4;
const PRODUCT: usize = 7;
const MASKS: usize = 10;
const WEIGHTED_PLACE: usize = 14;
const WEIGHTED_SQUARE: usize = 17;
const VOTE: usize = 20;
const VOTE_SQUARE: usize = 23;
const OUTWARD: usize = 26;
const SIZES: usize = 29;

/// A ball's thickness for each deviation along the axis: 5/3 of the root of 5.
const THICKNESS: f64 = 3.726_779_962_499_65;
/// A ball's faces of voxels, for each side of a pixel around its section and each of thickness.
const FACES: f64 = 1.58;

/// The mean look of each solid's sections across some `axes`.
#[inline(always)]
pub fn looks(sums: &[Lanes<f64>; N_SUMS], axes: &[usize]) -> Looks {
    let (mut mean, mut sections) = (Looks::default(), [[0.0; LANES]; super::sums::N_SUMS]);
    for &axis in axes {
        for lane in 0..LANES {
            set_lane(&mut sections, lane, section(&lane_of(sums, lane), axis));
        }
        let (seen, count) = (look::looks(&sections, 1.0), axes.len() as f32);
        let features =
            mean.features.as_flattened_mut().iter_mut().zip(seen.features.as_flattened());
        features.for_each(|(mean, one)| *mean += one / count);
        mean.radius.iter_mut().zip(seen.radius).for_each(|(mean, one)| *mean += one / count);
        for (other, places) in others(axis).into_iter().zip(seen.centre) {
            let count = axes.iter().filter(|&&axis| axis != other).count() as f64;
            mean.centre[other].iter_mut().zip(places).for_each(|(mean, one)| *mean += one / count);
        }
    }
    mean
}

/// The area of a solid's typical section, and the share of its surface that lies around that.
#[inline(always)]
pub fn area_and_share(sums: &[f64; N_SUMS], axes: &[usize]) -> (f64, f64) {
    let mean = axes.iter().map(|&axis| thickness(sums, axis)).sum::<f64>() / axes.len() as f64;
    (sums[0] / mean, (FACES * mean).recip())
}

#[inline(always)]
fn others(axis: usize) -> [usize; 2] {
    [[1, 2], [0, 2], [0, 1]][axis]
}

#[inline(always)]
fn thickness(sums: &[f64; N_SUMS], axis: usize) -> f64 {
    let (mean, square) = (sums[PLACE + axis] / sums[0], sums[SQUARE + axis] / sums[0]);
    THICKNESS * ((square - mean * mean).max(0.0) + 1.0 / 12.0).sqrt()
}

/// The [`super::sums::basin_sums`] of the typical section across an axis.
#[inline(always)]
fn section(sums: &[f64; N_SUMS], axis: usize) -> [f64; super::sums::N_SUMS] {
    let ([y, x], share) = (others(axis), thickness(sums, axis).recip());
    let both = |first: usize| sums[first + y] + sums[first + x];
    let mut section = [
        sums[0],
        sums[PLACE + y],
        sums[PLACE + x],
        sums[SQUARE + y],
        sums[SQUARE + x],
        sums[PRODUCT + axis],
        sums[MASKS],
        sums[MASKS + 1],
        sums[MASKS + 2],
        sums[MASKS + 3],
        sums[WEIGHTED_PLACE + y],
        sums[WEIGHTED_PLACE + x],
        both(WEIGHTED_SQUARE),
        sums[VOTE + y],
        sums[VOTE + x],
        both(VOTE_SQUARE),
        both(OUTWARD),
        sums[SIZES],
        sums[SIZES + 1],
    ];
    section.iter_mut().for_each(|sum| *sum *= share);
    section
}
