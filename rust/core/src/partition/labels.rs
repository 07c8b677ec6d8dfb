//! Label images: regions numbered from 1, with 0 for masked pixels.

mod sums;

use std::collections::VecDeque;

use fearless_simd::dispatch;
use ndarray::{Array2, ArrayView2, ArrayViewMut3, Zip};

pub use self::sums::label_sums;
use crate::base::grid::{ensure_indexable, for_each_neighbour, row_major};
use crate::base::union_find::UnionFind;
use crate::{Context, Result, ensure};

/// The largest label, after checking that none is negative or above the number of pixels.
pub fn count_labels(labels: ArrayView2<i32>) -> Result<usize> {
    ensure_indexable("labels", labels.shape())?;
    // A negative label is huge when unsigned.
    let largest = labels.fold(0, |largest, &label| largest.max(label as u32)) as usize;
    ensure!(largest <= labels.len(), "labels must lie between 0 and the number of pixels");
    Ok(largest)
}

/// Gives each 4-connected patch of one non-zero value its own number, in scan order.
pub fn connected_components(labels: ArrayView2<i32>, context: &Context) -> Result<Array2<i32>> {
    ensure_indexable("labels", labels.shape())?;
    let (height, width) = labels.dim();
    let values = row_major(labels);
    let mut patches = UnionFind::new(values.len());
    for y in 0..height {
        context.check()?;
        for pixel in y * width..(y + 1) * width {
            let like_left = pixel > y * width && values[pixel - 1] == values[pixel];
            if like_left {
                patches.unite(pixel as u32 - 1, pixel as u32);
            }
            let like_above = y > 0 && values[pixel - width] == values[pixel];
            if like_above && !(like_left && values[pixel - width - 1] == values[pixel]) {
                patches.unite((pixel - width) as u32, pixel as u32);
            }
        }
    }
    let numbers = patches.into_labels(|pixel| values[pixel] != 0);
    Ok(Array2::from_shape_vec((height, width), numbers).expect("one number a pixel"))
}

/// Replaces each label by its entry in `table`.
pub fn relabel(labels: ArrayView2<i32>, table: &[i32], context: &Context) -> Result<Array2<i32>> {
    const BLOCK: usize = 4096;
    // Masking an index into a table of 2^n entries needs no branch, unlike a bounds check.
    let mask = table.len().next_power_of_two() - 1;
    let mut padded = table.to_vec();
    padded.resize(mask + 1, 0);
    let padded = &padded[..=mask];
    let mut values = Vec::with_capacity(labels.len());
    for block in row_major(labels).chunks(BLOCK) {
        let largest = dispatch!(context.level, _ => block.iter().fold(0, |a, &b| a.max(b as u32)));
        ensure!((largest as usize) < table.len(), "a label lies outside the table");
        values.extend(block.iter().map(|&label| padded[label as u32 as usize & mask]));
    }
    Ok(Array2::from_shape_vec(labels.dim(), values).expect("one value a pixel"))
}

/// Overwrites the pixels of `(C, H, W)` planes outside `valid` with the nearest valid pixel,
/// by city-block distance.
pub fn fill_masked(
    mut planes: ArrayViewMut3<f32>,
    valid: ArrayView2<bool>,
    context: &Context,
) -> Result<()> {
    ensure_indexable("mask", valid.shape())?;
    ensure!(&planes.shape()[1..] == valid.shape(), "the mask must have the image's shape");
    let shape = [valid.nrows(), valid.ncols()];
    let valid = row_major(valid);
    const UNREACHED: u32 = u32::MAX;
    let mut sources: Vec<u32> =
        (0..).zip(&*valid).map(|(pixel, &valid)| if valid { pixel } else { UNREACHED }).collect();
    let mut front = VecDeque::new();
    for pixel in (0..valid.len()).filter(|&pixel| !valid[pixel]) {
        for_each_neighbour(shape, pixel, |other| front.extend(valid[other].then_some(other)));
    }
    while let Some(pixel) = front.pop_front() {
        context.check()?;
        for_each_neighbour(shape, pixel, |other| {
            if sources[other] == UNREACHED {
                sources[other] = sources[pixel];
                front.push_back(other);
            }
        });
    }
    Zip::from(planes.outer_iter_mut()).par_for_each(|mut plane| {
        let at = |pixel: usize| (pixel / shape[1], pixel % shape[1]);
        for (pixel, &source) in sources.iter().enumerate().filter(|&(pixel, _)| !valid[pixel]) {
            plane[at(pixel)] = if source == UNREACHED { 0.0 } else { plane[at(source as usize)] };
        }
    });
    Ok(())
}
