//! Label images and volumes: regions numbered from 1, with 0 for masked pixels.

mod fill;
mod patches;
mod sums;

use fearless_simd::dispatch;
use ndarray::{Array, ArrayView, Dimension};

pub use self::fill::fill_masked;
pub(super) use self::patches::Patches;
pub use self::sums::{Run, Stack, areas, stack_sums, sum_runs};
use crate::base::grid::{column_as_row, ensure_indexable, row_major};
use crate::base::strips::Layout;
use crate::{Context, Result, ensure};

/// The largest label, after checking that none is negative or above the number of pixels.
pub fn count_labels<D: Dimension>(labels: ArrayView<i32, D>) -> Result<usize> {
    ensure_indexable("labels", labels.shape())?;
    ensure_label(labels.fold(0, |largest, &label| largest.max(label as u32)), labels.len())
}

/// Checks the `largest` label, taken as unsigned so that a negative one is huge.
pub(super) fn ensure_label(largest: u32, n_pixels: usize) -> Result<usize> {
    ensure!(largest as usize <= n_pixels, "labels must lie between 0 and the number of pixels");
    Ok(largest as usize)
}

/// The largest of some labels, taken as unsigned.
pub(crate) fn largest_label(labels: &[i32], context: &Context) -> u32 {
    dispatch!(context.level, _ => labels.iter().fold(0, |a, &b| a.max(b as u32)))
}

/// Gives each face-connected patch of one non-zero value its own number, in scan order.
pub fn connected_components<D: Dimension>(
    labels: ArrayView<i32, D>,
    context: &Context,
) -> Result<Array<i32, D>> {
    Ok(numbered_patches(labels, context)?.0)
}

/// The [`connected_components`], and the label and the area of each.
pub type Pieces<D> = (Array<i32, D>, Vec<i32>, Vec<u32>);

pub fn pieces<D: Dimension>(labels: ArrayView<i32, D>, context: &Context) -> Result<Pieces<D>> {
    let (numbers, patches) = numbered_patches(labels, context)?;
    let (sources, areas) = patches.describe(context)?;
    Ok((numbers, sources, areas))
}

fn numbered_patches<D: Dimension>(
    labels: ArrayView<i32, D>,
    context: &Context,
) -> Result<(Array<i32, D>, Patches)> {
    let (shape, labels) = (labels.raw_dim(), column_as_row(labels));
    let layout = Layout::new("labels", labels.shape(), context)?;
    let patches = Patches::find(&row_major(labels), layout, |label| label, context)?;
    let mut numbers = context.filled(layout.size(), 0);
    patches.paint(&mut numbers, context)?;
    Ok((Array::from_shape_vec(shape, numbers).expect("one number a pixel"), patches))
}

/// Replaces each label by its entry in `table`.
pub fn relabel<D: Dimension>(
    labels: ArrayView<i32, D>,
    table: &[i32],
    context: &Context,
) -> Result<Array<i32, D>> {
    const BLOCK: usize = 4096;
    let (shape, labels) = (labels.raw_dim(), row_major(labels));
    let (mut values, step) = (context.filled(labels.len(), 0), context.task_size(labels.len()));
    context.try_map(values.chunks_mut(step).zip(labels.chunks(step)), |(values, labels)| {
        for (values, labels) in values.chunks_mut(BLOCK).zip(labels.chunks(BLOCK)) {
            let largest = largest_label(labels, context) as usize;
            ensure!(largest < table.len(), "a label lies outside the table");
            // Clamping an index needs no branch, unlike a bounds check.
            let entry = |label: i32| table[(label as u32 as usize).min(table.len() - 1)];
            values.iter_mut().zip(labels).for_each(|(value, &label)| *value = entry(label));
        }
        Ok(())
    })?;
    Ok(Array::from_shape_vec(shape, values).expect("one value a pixel"))
}
