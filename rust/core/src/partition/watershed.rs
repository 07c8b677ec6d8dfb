//! The watershed of an image or a volume, with no dividing line.
//!
//! A flood that rises from the minima reaches each element from its lowest neighbour. So each
//! element can point there directly, with no priority queue. Only plateaus need a search.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ndarray::{Array3, ArrayView3};
use rayon::prelude::*;

use crate::base::grid::{ensure_indexable, for_each_neighbour, row_major};
use crate::{Context, Result};

/// Elements in one task.
const CHUNK: usize = 1 << 14;

/// Numbers the catchment basins from 1, in the scan order of their minima.
///
/// Elements are neighbours when they share a face; an image is a volume of depth 1. A plateau
/// with several outlets is split by distance to them. NaN marks masked elements, which get 0.
pub fn watershed(landscape: ArrayView3<f32>, context: &Context) -> Result<Array3<i32>> {
    ensure_indexable("landscape", landscape.shape())?;
    let shape: [usize; 3] = landscape.dim().into();
    let heights = row_major(landscape);
    let mut downhill = steepest_descent(&heights, shape);
    let stuck = drain_plateaus(&heights, shape, &mut downhill, context)?;
    let minima = label_minima(&heights, shape, &stuck, context)?;
    let ends = follow_to_the_end(downhill, context)?;
    let labels = ends.par_iter().with_min_len(CHUNK).map(|end| minima[end.load(Relaxed) as usize]);
    Ok(Array3::from_shape_vec(shape, labels.collect()).expect("one label an element"))
}

/// Points each element at the end of its path.
///
/// A sweep at least halves every path, and finishes those that run against it. Unlike walking
/// each path, it has no branch to mispredict. A pointer only ever moves along its own path, so
/// threads may race without changing the result.
fn follow_to_the_end(downhill: Vec<u32>, context: &Context) -> Result<Vec<AtomicU32>> {
    let pointers: Vec<_> = downhill.into_iter().map(AtomicU32::new).collect();
    let jump = |moved: bool, pointer: &AtomicU32| {
        let next = pointer.load(Relaxed);
        let further = pointers[next as usize].load(Relaxed);
        pointer.store(further, Relaxed);
        moved | (further != next)
    };
    // A chunk in which nothing moved points at ends only, and is done.
    let mut chunks: Vec<_> = pointers.chunks(CHUNK).collect();
    while !chunks.is_empty() {
        context.check()?;
        chunks = (chunks.into_par_iter())
            .filter(|chunk| chunk.iter().fold(false, jump) && chunk.iter().rfold(false, jump))
            .collect();
    }
    Ok(pointers)
}

/// Each element's lowest neighbour if that is lower, and else the element itself.
fn steepest_descent(heights: &[f32], [depth, height, width]: [usize; 3]) -> Vec<u32> {
    let mut downhill = vec![0; heights.len()];
    let rows = downhill.par_chunks_mut(width).with_min_len(4096 / width + 1).enumerate();
    rows.for_each_init(Vec::new, |lowest, (row, targets)| {
        let (z, y, start) = (row / height, row % height, row * width);
        lowest.clear();
        lowest.extend_from_slice(&heights[start..][..width]);
        targets.iter_mut().zip(start as u32..).for_each(|(target, own)| *target = own);
        let mut compare = |skip: usize, len: usize, first: usize| {
            let candidates = heights[first..][..len].iter().zip(first as u32..);
            let best = lowest[skip..].iter_mut().zip(&mut targets[skip..]);
            for ((lowest, target), (&height, element)) in best.zip(candidates) {
                let lower = height < *lowest;
                *lowest = if lower { height } else { *lowest };
                *target = if lower { element } else { *target };
            }
        };
        compare(1, width - 1, start);
        compare(0, width - 1, start + 1);
        for (position, len, stride) in [(y, height, width), (z, depth, width * height)] {
            if position > 0 {
                compare(0, width, start - stride);
            }
            if position + 1 < len {
                compare(0, width, start + stride);
            }
        }
    });
    downhill
}

/// Points each plateau at its nearest outlet, and returns the elements that have none.
fn drain_plateaus(
    heights: &[f32],
    shape: [usize; 3],
    downhill: &mut [u32],
    context: &Context,
) -> Result<Vec<u32>> {
    let is_stuck = |downhill: &[u32], element: usize| downhill[element] as usize == element;
    let mut stuck: Vec<u32> = (downhill.par_chunks(CHUNK).enumerate())
        .flat_map_iter(|(chunk, targets)| ((chunk * CHUNK) as u32..).zip(targets))
        .filter(|&(element, &target)| element == target && !heights[element as usize].is_nan())
        .map(|(element, _)| element)
        .collect();
    let mut front = VecDeque::new();
    for &element in &stuck {
        context.check()?;
        for_each_neighbour(shape, element as usize, |other| {
            if heights[other] == heights[element as usize] && !is_stuck(downhill, other) {
                front.push_back(other);
            }
        });
    }
    while let Some(element) = front.pop_front() {
        context.check()?;
        for_each_neighbour(shape, element, |other| {
            if heights[other] == heights[element] && is_stuck(downhill, other) {
                downhill[other] = element as u32;
                front.push_back(other);
            }
        });
    }
    stuck.retain(|&element| is_stuck(downhill, element as usize));
    Ok(stuck)
}

/// Numbers the plateaus that hold the `stuck` elements, leaving 0 elsewhere.
fn label_minima(
    heights: &[f32],
    shape: [usize; 3],
    stuck: &[u32],
    context: &Context,
) -> Result<Vec<i32>> {
    let mut labels = vec![0; heights.len()];
    let mut count = 0;
    let mut front = Vec::new();
    for &seed in stuck {
        if labels[seed as usize] != 0 {
            continue;
        }
        count += 1;
        labels[seed as usize] = count;
        front.push(seed as usize);
        while let Some(element) = front.pop() {
            context.check()?;
            for_each_neighbour(shape, element, |other| {
                if heights[other] == heights[element] && labels[other] == 0 {
                    labels[other] = count;
                    front.push(other);
                }
            });
        }
    }
    Ok(labels)
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_plateau_is_split_by_distance() {
        let ridge = array![[[0.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.5, f32::NAN]]];
        let basins = watershed(ridge.view(), &Context::default()).unwrap();
        assert_eq!(basins, array![[[1, 1, 1, 1, 2, 2, 2, 2, 0]]]);
    }
}
