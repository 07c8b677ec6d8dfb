//! `(C, H, W)` planes that go on in a mirror.

use ndarray::{Array3, ArrayView3, s};

use crate::base::grid::{ensure_indexable, mirror, row_major};
use crate::{Context, Result, ensure};

/// Adds so many rows above and below, and columns to the left and right. The edge is repeated.
pub fn extended(
    planes: ArrayView3<f32>,
    [[above, below], [left, right]]: [[usize; 2]; 2],
    context: &Context,
) -> Result<Array3<f32>> {
    ensure_indexable("planes", planes.shape())?;
    ensure!(above.max(below).max(left).max(right) < 1 << 16, "a margin is too wide");
    let (count, height, width) = planes.dim();
    let shape = [count, above + height + below, left + width + right];
    ensure_indexable("the result", &shape)?;
    let margins = (0..left).chain(left + width..shape[2]);
    let margins = Vec::from_iter(margins.map(|x| (x, mirror(x as isize - left as isize, width))));

    let mut extended = context.zeros(shape);
    let step = (4 * context.task_size(extended.len())).div_ceil(shape[2]);
    let strips = extended.as_slice_mut().expect("a new array").chunks_mut(step * shape[2]);
    context.for_each((0..).step_by(step).zip(strips), |(first, strip)| {
        for (index, row) in (first..).zip(strip.chunks_mut(shape[2])) {
            let y = mirror((index % shape[1]) as isize - above as isize, height);
            let values = row_major(planes.slice(s![index / shape[1], y, ..]));
            row[left..][..width].copy_from_slice(&values);
            margins.iter().for_each(|&(x, source)| row[x] = values[source]);
        }
    })?;
    Ok(extended)
}
