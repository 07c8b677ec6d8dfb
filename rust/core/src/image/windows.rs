//! Overlapping windows of planes, faded into each other.

use fearless_simd::dispatch;
use ndarray::{ArrayView3, ArrayViewMut3, Axis, s};

use crate::base::grid::row_major;
use crate::{Context, Result, ensure};

pub struct Window<'a> {
    pub planes: ArrayView3<'a, f32>,
    /// Its first row and column in the whole.
    pub corner: [usize; 2],
    /// The weight of each of its rows, and of each column.
    pub weights: [&'a [f32]; 2],
}

/// Adds weighted windows, in order, to row-major planes.
pub fn add_windows(
    mut total: ArrayViewMut3<f32>,
    windows: &[Window],
    context: &Context,
) -> Result<()> {
    let (count, height, width) = total.dim();
    ensure!(total.is_standard_layout() && !total.is_empty(), "the total must be row-major planes");
    let (mut first, mut end) = (height, 0);
    for &Window { planes, corner: [top, left], weights: [down, across] } in windows {
        let is_inside = down.len() <= height.saturating_sub(top)
            && across.len() <= width.saturating_sub(left)
            && !planes.is_empty();
        ensure!(is_inside, "a window must lie inside the total");
        ensure!(planes.dim() == (count, down.len(), across.len()), "a window's planes do not fit");
        (first, end) = (first.min(top), end.max(top + down.len()));
    }
    let mut covered = total.slice_mut(s![.., first.min(end)..end, ..]);
    let step = context.task_size(covered.len()).div_ceil(count * width);
    let strips = covered.axis_chunks_iter_mut(Axis(1), step).zip((first..).step_by(step));
    context.for_each(strips, |(mut strip, start)| {
        for &Window { planes, corner: [top, left], weights: [down, across] } in windows {
            let rows = start.max(top)..(start + strip.dim().1).min(top + down.len());
            for (mut totals, plane) in strip.outer_iter_mut().zip(planes.outer_iter()) {
                dispatch!(context.level, _ => for y in rows.clone() {
                    let totals = totals.row_mut(y - start).into_slice().expect("it is row-major");
                    let (values, down) = (row_major(plane.row(y - top)), down[y - top]);
                    for (total, (value, across)) in
                        totals[left..].iter_mut().zip(values.iter().zip(across))
                    {
                        *total += value * down * across;
                    }
                });
            }
        }
    })
}
