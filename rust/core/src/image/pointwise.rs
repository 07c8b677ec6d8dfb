//! Functions of single values, over `(C, H, W)` planes.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::dispatch;
use ndarray::{Array3, ArrayView3, s};

use crate::base::grid::row_major;
use crate::{Context, Result, ensure};

/// Maps each value by the function that `for_plane` gives for its plane. The result is row-major.
pub fn map<F: Fn(f32) -> f32>(
    planes: ArrayView3<f32>,
    for_plane: impl Fn(usize) -> F + Sync,
    context: &Context,
) -> Result<Array3<f32>> {
    let ((_, height, width), mut mapped) = (planes.dim(), context.zeros(planes.dim()));
    if planes.is_empty() {
        return Ok(mapped);
    }
    let step = (2 * context.task_size(planes.len())).div_ceil(width);
    let strips = mapped.as_slice_mut().expect("it is row-major").chunks_mut(step * width);
    context.for_each((0..).step_by(step).zip(strips), |(first, strip)| {
        for (row, targets) in (first..).zip(strip.chunks_mut(width)) {
            let values = row_major(planes.slice(s![row / height, row % height, ..]));
            let function = for_plane(row / height);
            dispatch!(context.level, _ => for (target, &value) in targets.iter_mut().zip(&*values) {
                *target = function(value);
            });
        }
    })?;
    Ok(mapped)
}

/// Maps each value in place.
pub fn update(
    values: &mut [f32],
    function: impl Fn(f32) -> f32 + Sync,
    context: &Context,
) -> Result<()> {
    context.for_each(values.chunks_mut(2 * context.task_size(values.len())), |values| {
        dispatch!(context.level, _ => values.iter_mut().for_each(|value| *value = function(*value)));
    })
}

/// Takes each plane's offset from its values, and multiplies them by the `gain`.
pub fn shift(
    planes: ArrayView3<f32>,
    offsets: &[f32],
    gain: f32,
    context: &Context,
) -> Result<Array3<f32>> {
    ensure!(offsets.len() == planes.dim().0, "each plane needs an offset");
    let for_plane = |plane: usize| {
        let offset = offsets[plane];
        move |value| (value - offset) * gain
    };
    map(planes, for_plane, context)
}

/// `1 / (1 + exp(-logit))`.
#[inline(always)]
pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + exp(-logit))
}

/// Adding this rounds to a whole number, which then lies in the lowest bits.
pub(super) const ROUNDER: f32 = (3 << 22) as f32;

/// The exponential from -80 to 80, in operations that compilers turn into vectors.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // The first part of ln 2 has so few bits that its multiples are exact.
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    let x = x.clamp(-80.0, 80.0);
    let rounded = x * LOG2_E + ROUNDER;
    let doublings = rounded - ROUNDER;
    let rest = x - doublings * LN_2_HIGH - doublings * LN_2_LOW;
    let series = [720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0_f32]
        .into_iter()
        .fold(1.0 / 5040.0, |sum, factorial| sum * rest + 1.0 / factorial);
    let power = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    series * power
}

/// The logarithm of a positive, normal number, likewise.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let doublings = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let rest = f32::from_bits(x.to_bits().wrapping_sub((doublings << 23) as u32));
    // The rest is near 1, where its logarithm is twice the area tangent of this.
    let ratio = (rest - 1.0) / (rest + 1.0);
    let square = ratio * ratio;
    let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0)));
    doublings as f32 * LN_2 + ratio * series
}
