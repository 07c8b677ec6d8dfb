//! Canny's hysteresis at many thresholds, in the time of one.

use ndarray::{Array2, ArrayView2};

use crate::base::grid::{ensure_indexable, row_major};
use crate::{Context, Result, ensure};

/// Counts the rising `thresholds` at which each pixel is an edge.
///
/// At threshold `t` those are the pixels of at least `low_ratio * t` that are 8-connected, through
/// such pixels, to one of at least `t`. An edge stays one at all lower thresholds, so going from
/// the highest down settles each pixel the first time that it is reached.
pub fn hysteresis_levels(
    strength: ArrayView2<f32>,
    thresholds: &[f32],
    low_ratio: f32,
    context: &Context,
) -> Result<Array2<u8>> {
    ensure_indexable("strength", strength.shape())?;
    ensure!((1..=255).contains(&thresholds.len()), "there must be 1 to 255 thresholds");
    ensure!(thresholds.is_sorted() && thresholds[0] > 0.0, "thresholds must be positive and rise");
    ensure!(low_ratio > 0.0 && low_ratio <= 1.0, "low_ratio must be above 0 and at most 1");
    let (height, width) = strength.dim();
    let passed = |value: f32| thresholds.partition_point(|&threshold| threshold <= value);

    // The level up to which each unsettled pixel carries an edge, inside a border of zeros.
    let stride = width + 2;
    let mut carries = vec![0_u8; (height + 2) * stride];
    let mut waiting = vec![Vec::new(); thresholds.len() + 1];
    for (y, row) in row_major(strength).chunks_exact(width).enumerate() {
        context.check()?;
        for (pixel, &value) in ((y + 1) * stride + 1..).zip(row) {
            if value / low_ratio >= thresholds[0] {
                carries[pixel] = passed(value / low_ratio) as u8;
                waiting[passed(value)].push(pixel);
            }
        }
    }

    let mut levels = vec![0; carries.len()];
    for level in (1..waiting.len()).rev() {
        while let Some(pixel) = waiting[level].pop() {
            context.check()?;
            if levels[pixel] != 0 {
                continue;
            }
            (levels[pixel], carries[pixel]) = (level as u8, 0);
            for start in [pixel - stride - 1, pixel - 1, pixel + stride - 1] {
                for (other, carry) in (start..).zip(&mut carries[start..start + 3]) {
                    if *carry != 0 {
                        waiting[level.min(std::mem::take(carry).into())].push(other);
                    }
                }
            }
        }
    }
    let mut inner = Vec::with_capacity(height * width);
    (1..=height).for_each(|y| inner.extend_from_slice(&levels[y * stride + 1..][..width]));
    Ok(Array2::from_shape_vec((height, width), inner).expect("one level a pixel"))
}
