//! The network's answers at two scales, mixed place by place.

use ndarray::{Array3, ArrayView3};

use crate::base::grid::row_major;
use crate::image::resize::linear;
use crate::{Context, Result, ensure};

/// Takes a `share` of `(C, H, W)` `fine` planes, and the rest from `coarse` ones.
///
/// Those and the one plane of shares span the same ground, at any resolution.
pub fn blend(
    fine: ArrayView3<f32>,
    coarse: ArrayView3<f32>,
    share: ArrayView3<f32>,
    context: &Context,
) -> Result<Array3<f32>> {
    let (count, height, width) = fine.dim();
    ensure!(coarse.dim().0 == count && share.dim().0 == 1, "the planes do not fit");
    let mut blend = linear(coarse, [height, width], context)?;
    let share = linear(share, [height, width], context)?;
    let (fine, share, step) =
        (row_major(fine), row_major(share.view()), context.task_size(blend.len()));
    let planes = blend.as_slice_mut().expect("it is row-major").chunks_mut(share.len());
    let tasks = planes.zip(fine.chunks(share.len())).flat_map(|(blend, fine)| {
        blend.chunks_mut(step).zip(fine.chunks(step)).zip(share.chunks(step))
    });
    context.for_each(tasks, |((blend, fine), share)| {
        for ((blend, fine), share) in blend.iter_mut().zip(fine).zip(share) {
            *blend += (fine - *blend) * share;
        }
    })?;
    Ok(blend)
}
