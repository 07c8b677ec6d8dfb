//! The watershed of an image or a volume, with no dividing line.
//!
//! A flood that rises from the minima reaches each element from its lowest neighbour. So each
//! element can point there directly, with no priority queue. Only plateaus need a search.
//!
//! One array of *links* becomes the result. A negative link points at another element; any other
//! is a label.

use std::ops::Range;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::dispatch;
use ndarray::{Array, ArrayView, Dimension};

use crate::base::grid::{column_as_row, for_each_neighbour, row_major};
use crate::base::strips::Layout;
use crate::partition::labels::Patches;
use crate::{Context, Result};

/// The link of an element with no way down, until the minima have their labels.
const STUCK: i32 = 1;

#[inline(always)]
fn link_to(element: usize) -> i32 {
    i32::MIN | element as i32
}

#[inline(always)]
fn target(link: i32) -> usize {
    (link & i32::MAX) as usize
}

/// Numbers the catchment basins from 1, in the scan order of their minima.
///
/// Elements are neighbours when they share a face. A plateau with several outlets is split by
/// distance to them. NaN marks masked elements, which get 0.
pub fn watershed<D: Dimension>(
    landscape: ArrayView<f32, D>,
    context: &Context,
) -> Result<Array<i32, D>> {
    let (shape, landscape) = (landscape.raw_dim(), column_as_row(landscape));
    let layout = Layout::new("landscape", landscape.shape(), context)?;
    let heights = row_major(landscape);
    let mut links = context.filled(layout.size(), 0);
    let outlets = context.map(layout.strips_of(&mut links), |(rows, links)| {
        dispatch!(context.level, _ => steepest_descent(&heights, layout, rows, links))
    })?;
    shared(&mut links, |links| drain_plateaus(&heights, layout, outlets, links, context))?;
    // Two neighbours that are both stuck are level, so each patch of them is one minimum.
    Patches::find(&links, layout, |link| link.max(0), context)?.paint(&mut links, context)?;
    shared(&mut links, |links| {
        let strips = links.chunks(layout.strip_rows * layout.width);
        context.for_each(strips, |strip| follow_to_the_end(links, strip))
    })?;
    Ok(Array::from_shape_vec(shape, links).expect("one label an element"))
}

/// Lends the links to threads that all write to them. Both conversions are in place.
fn shared<T>(links: &mut Vec<i32>, work: impl FnOnce(&[AtomicI32]) -> T) -> T {
    let atomics: Vec<_> = std::mem::take(links).into_iter().map(AtomicI32::new).collect();
    let outcome = work(&atomics);
    *links = atomics.into_iter().map(AtomicI32::into_inner).collect();
    outcome
}

/// Links each element of some rows to its lowest neighbour, if that is lower.
///
/// Returns those so linked that also have a level neighbour: the outlets of plateaus.
#[inline(always)]
fn steepest_descent(
    heights: &[f32],
    layout: Layout,
    rows: Range<usize>,
    links: &mut [i32],
) -> Vec<u32> {
    let width = layout.width;
    let (mut lowest, mut is_level, mut outlets) = (vec![0.0; width], vec![0; width], Vec::new());
    for (row, links) in rows.zip(links.chunks_mut(width)) {
        let (start, own) = (row * width, layout.row(heights, row));
        lowest.copy_from_slice(own);
        is_level.fill(0);
        for (link, height) in links.iter_mut().zip(own) {
            *link = if height.is_nan() { 0 } else { STUCK };
        }
        let ([in_front, above], [behind, below]) =
            (layout.rows_before(row), layout.rows_after(row));
        let across = [above, below, in_front, behind].map(|row| Some((0..width, row? * width)));
        let along = [Some((1..width, start)), Some((0..width - 1, start + 1))];
        for (columns, first) in along.into_iter().chain(across).flatten() {
            let (own, others) = (&own[columns.clone()], &heights[first..][..columns.len()]);
            let (lowest, links) = (&mut lowest[columns.clone()], &mut links[columns.clone()]);
            let is_level = &mut is_level[columns];
            for x in 0..own.len() {
                let is_lower = others[x] < lowest[x];
                lowest[x] = if is_lower { others[x] } else { lowest[x] };
                links[x] = if is_lower { link_to(first + x) } else { links[x] };
                is_level[x] |= -i32::from(others[x] == own[x]);
            }
        }
        let signs = is_level.iter().zip(&*links).map(|(is_level, link)| is_level & link);
        if signs.clone().fold(0, |all, sign| all | sign) < 0 {
            outlets.extend((start as u32..).zip(signs).filter(|found| found.1 < 0).map(|at| at.0));
        }
    }
    outlets
}

/// Links each plateau to its outlets, by fronts that all advance one step at a time.
///
/// An element that several reach in the same step links to the first of them in scan order.
fn drain_plateaus(
    heights: &[f32],
    layout: Layout,
    mut fronts: Vec<Vec<u32>>,
    links: &[AtomicI32],
    context: &Context,
) -> Result<()> {
    loop {
        fronts.retain(|front| !front.is_empty());
        if fronts.is_empty() {
            return Ok(());
        }
        let steps = context.map(fronts, |front| {
            let mut steps = Vec::new();
            for from in front {
                for_each_neighbour(layout.shape(), from as usize, |to| {
                    if heights[to] == heights[from as usize] && links[to].load(Relaxed) == STUCK {
                        steps.push([from, to as u32]);
                    }
                });
            }
            steps
        })?;
        fronts = context.map(steps, |steps| {
            let is_first = |&[from, to]: &[u32; 2]| {
                links[to as usize].fetch_min(link_to(from as usize), Relaxed) == STUCK
            };
            steps.into_iter().filter(is_first).map(|[_, to]| to).collect()
        })?;
    }
}

/// Replaces each link of a strip by the label at the end of its path.
///
/// A sweep at least halves every path, and finishes those that run against it. Unlike walking each
/// path, it has no branch to mispredict, and the later ones visit only the links that are left. A
/// link only ever moves along its own path, so threads may race without changing the result.
fn follow_to_the_end(links: &[AtomicI32], strip: &[AtomicI32]) {
    let jump = |own: &AtomicI32| {
        let link = own.load(Relaxed);
        let further = links[target(link & link >> 31)].load(Relaxed);
        let link = std::hint::select_unpredictable(link < 0, further, link);
        own.store(link, Relaxed);
        link < 0
    };
    strip.iter().for_each(|own| _ = jump(own));
    let mut open = Vec::from_iter(0..strip.len() as u32);
    for _ in 0..3 {
        open.reverse();
        let mut count = 0;
        for index in 0..open.len() {
            open[count] = open[index];
            count += usize::from(jump(&strip[open[index] as usize]));
        }
        open.truncate(count);
    }
    for own in open.into_iter().map(|index| &strip[index as usize]) {
        let mut label = own.load(Relaxed);
        while label < 0 {
            label = links[target(label)].load(Relaxed);
        }
        let mut on_path = own;
        while let link @ ..0 = on_path.load(Relaxed) {
            on_path.store(label, Relaxed);
            on_path = &links[target(link)];
        }
    }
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
