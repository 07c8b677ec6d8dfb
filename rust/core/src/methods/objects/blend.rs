//! The network's answers at two scales, mixed place by place.

use fearless_simd::dispatch;
use ndarray::{Array3, ArrayView3, ArrayViewMut3, Axis};

use crate::image::resize::Resampled;
use crate::{Context, Result, ensure};

/// What the gate sees, with the resolution of the coarse votes: of the fine level and of the coarse
/// one, the masks, the sizes at the fine one's `scale`, and the trust; then a plane for each of the
/// `constants`. Each level has its masks and its votes.
pub fn gate_planes(
    levels: [[ArrayView3<f32>; 2]; 2],
    scale: f32,
    constants: &[f32],
    context: &Context,
) -> Result<Array3<f32>> {
    let (_, height, width) = levels[1][1].dim();
    let sources = context.try_map(levels.as_flattened().iter().zip([2, 4, 2, 4]), |source| {
        ensure!(source.0.dim().0 == source.1, "a level has two masks and four planes of votes");
        Resampled::linear(*source.0, [height, width], context)
    })?;
    let mut planes = context.zeros((8 + constants.len(), height, width));
    let step = context.task_size(16 * planes.len()).div_ceil(16 * width).max(4);
    let values = planes.as_slice_mut().expect("a new array").chunks_mut(height * width);
    let strips = values.enumerate().flat_map(|(plane, values)| {
        (0..).step_by(step).zip(values.chunks_mut(step * width)).map(move |strip| (plane, strip))
    });
    context.for_each(strips, |(plane, (top, strip))| {
        let Some(source) = sources.get(plane / 2) else { return strip.fill(constants[plane - 8]) };
        source.write(plane % 4, top, strip, context.level);
        if plane % 4 == 2 {
            let offset = scale.ln();
            strip.iter_mut().for_each(|size| *size += offset);
        }
    })?;
    Ok(planes)
}

/// Keeps a `share` of row-major `(C, H, W)` `fine` planes, and takes the rest from `coarse` ones.
///
/// Those and the one plane of shares span the same ground, at any resolution.
pub fn blend(
    mut fine: ArrayViewMut3<f32>,
    coarse: ArrayView3<f32>,
    share: ArrayView3<f32>,
    context: &Context,
) -> Result<()> {
    let (count, height, width) = fine.dim();
    let fits = fine.is_standard_layout() && coarse.dim().0 == count && share.dim().0 == 1;
    ensure!(fits, "the planes do not fit");
    let coarse = Resampled::linear(coarse, [height, width], context)?;
    let share = Resampled::linear(share, [height, width], context)?;
    let step = context.task_size(fine.len()).div_ceil(count * width).max(16);
    let strips = fine.axis_chunks_iter_mut(Axis(1), step).zip((0..).step_by(step));
    context.for_each(strips, |(mut strip, top)| {
        let [mut shares, mut others] = [(); 2].map(|()| vec![0.0; strip.len() / count]);
        share.write(0, top, &mut shares, context.level);
        for (plane, fine) in strip.outer_iter_mut().enumerate() {
            coarse.write(plane, top, &mut others, context.level);
            let fine = fine.into_slice().expect("it is row-major").iter_mut();
            dispatch!(context.level, _ => for (fine, (other, share)) in fine.zip(others.iter().zip(&shares)) {
                *fine = other + (*fine - other) * share;
            });
        }
    })
}
