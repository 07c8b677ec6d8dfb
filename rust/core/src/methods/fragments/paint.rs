//! Adding up the masks of a cover.

use std::array;
use std::f32::consts::PI;

use fearless_simd::dispatch;
use ndarray::{ArrayView2, ArrayView3, ArrayViewMut3, Axis};

use super::SIDE;
use crate::base::grid::row_major;
use crate::{Context, Result, ensure};

/// Adds each mask's merit to the pixels under it: to plane 0 of `sums` as far as the mask says
/// figure (255), and to plane 1 in full. Merit tapers towards a mask's rim, where it is least sure.
pub fn paint(
    mut sums: ArrayViewMut3<f32>,
    masks: ArrayView3<u8>,
    corners: ArrayView2<i32>,
    merits: &[f32],
    context: &Context,
) -> Result<()> {
    let (n_planes, height, width) = sums.dim();
    ensure!(n_planes == 2 && sums.is_standard_layout(), "sums must be two row-major planes");
    ensure!(
        masks.dim() == (merits.len(), SIDE, SIDE) && corners.dim() == (merits.len(), 2),
        "each merit needs a corner and a mask of {SIDE} x {SIDE}"
    );
    let (figure, total) = sums.as_slice_mut().expect("row-major").split_at_mut(height * width);
    let taper: [f32; SIDE] = array::from_fn(|at| (PI * (at as f32 + 0.5) / SIDE as f32).sin());
    let masks = row_major(masks);
    let placed = masks.chunks(SIDE * SIDE).zip(corners.axis_iter(Axis(0)));
    for ((mask, corner), merit) in placed.zip(merits) {
        let (top, left) = (corner[0] as u32 as usize, corner[1] as u32 as usize);
        ensure!(top + SIDE <= height && left + SIDE <= width, "a mask lies outside the sums");
        dispatch!(context.level, _ => for y in 0..SIDE {
            let start = (top + y) * width + left;
            let (figure, total) = (&mut figure[start..][..SIDE], &mut total[start..][..SIDE]);
            let mask = &mask[y * SIDE..][..SIDE];
            for x in 0..SIDE {
                let weight = merit * taper[y] * taper[x];
                figure[x] += weight * (f32::from(mask[x]) * (1.0 / 255.0));
                total[x] += weight;
            }
        });
    }
    Ok(())
}
