//! Values for masked pixels, so that filters see no edge at the rim of the mask.

use std::collections::VecDeque;

use ndarray::{ArrayViewD, ArrayViewMutD};

use crate::base::grid::{for_each_neighbour, row_major};
use crate::base::strips::Layout;
use crate::{Context, Error, Result, ensure};

const UNREACHED: u32 = u32::MAX;

/// Overwrites the pixels of contiguous `(C, ...)` planes outside `valid` with the nearest valid
/// pixel, by city-block distance.
pub fn fill_masked(
    mut planes: ArrayViewMutD<f32>,
    valid: ArrayViewD<bool>,
    context: &Context,
) -> Result<()> {
    let layout = Layout::new("mask", valid.shape(), context)?;
    ensure!(planes.shape().get(1..) == Some(valid.shape()), "the mask must have the image's shape");
    let planes = planes.as_slice_mut();
    let planes = planes.ok_or_else(|| Error::Invalid("the planes must be contiguous".into()))?;
    let valid = row_major(valid);
    let sources = nearest_valid(&valid, layout, context)?;
    context.for_each(planes.chunks_mut(layout.size()), |plane| {
        for (pixel, &source) in sources.iter().enumerate().filter(|&(pixel, _)| !valid[pixel]) {
            plane[pixel] = if source == UNREACHED { 0.0 } else { plane[source as usize] };
        }
    })
}

fn nearest_valid(valid: &[bool], layout: Layout, context: &Context) -> Result<Vec<u32>> {
    let shape = layout.shape();
    let mut sources =
        context.tabulate(valid.len(), |pixel| if valid[pixel] { pixel as u32 } else { UNREACHED });
    let rims = context.map(layout.strips(), |rows| {
        let mut rim = Vec::new();
        for pixel in (rows.start * layout.width..rows.end * layout.width).filter(|&at| !valid[at]) {
            for_each_neighbour(shape, pixel, |other| rim.extend(valid[other].then_some(other)));
        }
        rim
    })?;
    let mut front = VecDeque::from(rims.concat());
    while let Some(pixel) = front.pop_front() {
        context.check()?;
        for_each_neighbour(shape, pixel, |other| {
            if sources[other] == UNREACHED {
                sources[other] = sources[pixel];
                front.push_back(other);
            }
        });
    }
    Ok(sources)
}
