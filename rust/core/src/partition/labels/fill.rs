//! Values for masked pixels, so that filters see no edge at the rim of the mask.

use fearless_simd::dispatch;
use ndarray::{ArrayViewD, ArrayViewMut2, ArrayViewMutD, Axis};

use crate::base::grid::row_major;
use crate::base::strips::Layout;
use crate::{Context, Error, Result, ensure};

/// A pixel's *source* is its distance to a valid one in these steps, plus that one's flat index.
const STEP: u64 = 1 << 32;
const UNREACHED: u64 = 1 << 62;
/// The fewest columns in a task.
const MIN_COLUMNS: usize = 64;

/// Overwrites the pixels of contiguous `(C, ...)` planes outside `valid` with the nearest valid
/// pixel, by city-block distance. Of several, that is the first in scan order.
pub fn fill_masked(
    mut planes: ArrayViewMutD<f32>,
    valid: ArrayViewD<bool>,
    context: &Context,
) -> Result<()> {
    let layout = Layout::new("mask", valid.shape(), context)?;
    ensure!(planes.shape().get(1..) == Some(valid.shape()), "the mask must have the image's shape");
    let planes = planes.as_slice_mut();
    let planes = planes.ok_or_else(|| Error::Invalid("the planes must be contiguous".into()))?;
    let sources = nearest_valid(&row_major(valid), layout, context)?;
    let step = context.task_size(sources.len());
    for plane in planes.chunks_mut(layout.size()) {
        let value = |&source| if source < UNREACHED { plane[source as u32 as usize] } else { 0.0 };
        let fills = context.map(sources.chunks(step), |sources| {
            Vec::from_iter(sources.iter().filter(|&&source| source >= STEP).map(value))
        })?;
        let strips = plane.chunks_mut(step).zip(sources.chunks(step));
        context.for_each(strips.zip(fills), |((values, sources), fills)| {
            let masked = values.iter_mut().zip(sources).filter(|(_, source)| **source >= STEP);
            masked.zip(fills).for_each(|((value, _), fill)| *value = fill);
        })?;
    }
    Ok(())
}

/// City-block distances add up axis by axis, so a sweep to and fro along each finds the sources.
fn nearest_valid(valid: &[bool], layout: Layout, context: &Context) -> Result<Vec<u64>> {
    let mut sources =
        context.tabulate(valid.len(), |pixel| if valid[pixel] { pixel as u64 } else { UNREACHED });
    context.for_each(layout.strips_of(&mut sources), |(_, strip)| {
        let pass_on = |last: u64, own: &mut u64| {
            *own = (last + STEP).min(*own);
            *own
        };
        for row in strip.chunks_mut(layout.width) {
            row.iter_mut().fold(UNREACHED, pass_on);
            row.iter_mut().rfold(UNREACHED, pass_on);
        }
    })?;
    let Layout { depth, height, width, .. } = layout;
    for shape in [[depth, height, width], [1, depth, height * width]] {
        let lines = ndarray::aview_mut1(&mut sources).into_shape_with_order(shape);
        let columns = context.task_size(layout.size()).div_ceil(shape[1]).max(MIN_COLUMNS);
        let mut planes = Vec::from_iter(lines.expect("as many values").into_outer_iter_mut());
        let blocks =
            planes.iter_mut().flat_map(|plane| plane.axis_chunks_iter_mut(Axis(1), columns));
        context.for_each(blocks, |block| dispatch!(context.level, _ => sweep_columns(block)))?;
    }
    Ok(sources)
}

#[inline(always)]
fn sweep_columns(block: ArrayViewMut2<u64>) {
    let mut rows: Vec<_> = block.into_outer_iter_mut().filter_map(|row| row.into_slice()).collect();
    let downwards = (1..rows.len()).map(|y| [y - 1, y]);
    for indices in downwards.clone().chain(downwards.rev().map(|[above, y]| [y, above])) {
        let [last, own] = rows.get_disjoint_mut(indices).expect("two rows");
        own.iter_mut().zip(&**last).for_each(|(own, last)| *own = (last + STEP).min(*own));
    }
}
