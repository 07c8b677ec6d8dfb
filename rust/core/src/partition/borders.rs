//! The borders between the basins of a label image or volume: its region adjacency graph.

use fearless_simd::Level;
use ndarray::{ArrayView, Dimension};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::base::grid::row_major;
use crate::base::pairs::{Pair, pair_key};
use crate::base::pool::SortedLists;
use crate::base::strips::{Layout, for_each_difference};
use crate::partition::labels::{ensure_label, largest_label};
use crate::{Context, Result, ensure};

/// All the faces that two basins share.
#[derive(Clone, Copy, Debug, Default)]
pub struct Border {
    /// The leaves on either side, the smaller first.
    pub pair: Pair,
    /// How many of the faces lie across each axis. An image has none across the first.
    pub faces: [u32; 3],
    /// The sum over the faces of their area times their strength.
    total_strength: f64,
}

pub struct Borders {
    pub n_basins: usize,
    pub n_axes: usize,
    face_areas: [f64; 3],
    /// Consecutive pieces of the list of borders, which is sorted by their pairs.
    pub pieces: Vec<Vec<Border>>,
}

impl Borders {
    /// Finds the borders in one pass that lists no faces. The rim of the mask is no border.
    ///
    /// A face has the greater `strength` of its two sides, or 0 if that is greater still. Its area
    /// is that of the axis which it lies across, among the `face_areas`; by default, 1.
    pub fn new<D: Dimension>(
        basins: ArrayView<i32, D>,
        strength: Option<ArrayView<f32, D>>,
        face_areas: Option<&[f64]>,
        context: &Context,
    ) -> Result<Self> {
        Ok(Self::noting(basins, strength, face_areas, |(), _, _, _| (), context)?.0)
    }

    /// Also lets `note` record each face in its brick's notes, given its pixels, its leaves, and a
    /// number for its border, which counts up from 0 in each brick.
    pub(super) fn noting<D: Dimension, Notes: Default + Send>(
        basins: ArrayView<i32, D>,
        strength: Option<ArrayView<f32, D>>,
        face_areas: Option<&[f64]>,
        note: impl Fn(&mut Notes, [usize; 2], Pair, u32) + Sync,
        context: &Context,
    ) -> Result<(Self, Vec<Notes>)> {
        let (n_axes, layout) = (basins.ndim(), Layout::new("basins", basins.shape(), context)?);
        let fits = strength.as_ref().is_none_or(|strength| strength.shape() == basins.shape());
        ensure!(fits, "the strength must have the basins' shape");
        let given = face_areas.unwrap_or(&[1.0; 3][..n_axes]);
        ensure!(
            given.len() == n_axes && given.iter().all(|&area| area > 0.0 && area.is_finite()),
            "each axis needs a finite, positive area for its faces, not {given:?}"
        );
        let mut face_areas = [1.0; 3];
        face_areas[3 - n_axes..].copy_from_slice(given);
        let (labels, strength) = (row_major(basins), strength.map(row_major));
        let expected = context.task_size(layout.size()).min(layout.size()) / 8;
        let bricks = context.map(layout.bricks(), |rows| {
            let (mut borders, mut notes, mut largest) = (Vec::new(), Notes::default(), 0);
            let mut slots = FxHashMap::with_capacity_and_hasher(expected, FxBuildHasher);
            for row in rows {
                largest = largest.max(largest_label(layout.row(&labels, row), context));
                for_each_face(
                    context.level,
                    &labels,
                    layout,
                    row,
                    #[inline(always)]
                    |axis, [first, second], pair| {
                        let slot = *slots.entry(pair_key(pair)).or_insert_with(|| {
                            borders.push(Border { pair, ..Border::default() });
                            borders.len() as u32 - 1
                        });
                        note(&mut notes, [first, second], pair, slot);
                        let border = &mut borders[slot as usize];
                        border.faces[axis] += 1;
                        if let Some(strength) = &strength {
                            let crest = strength[first].max(strength[second]).max(0.0);
                            border.total_strength += face_areas[axis] * f64::from(crest);
                        }
                    },
                );
            }
            borders.sort_unstable_by_key(Border::key);
            borders.shrink_to_fit();
            (borders, largest, notes)
        })?;
        let (lists, largest, notes): (Vec<_>, Vec<_>, Vec<_>) = bricks.into_iter().collect();
        let n_basins = ensure_label(largest.into_iter().max().unwrap_or(0), layout.size())?;
        let pieces = SortedLists::new(&lists, Border::key).merge(Border::pooled, context)?;
        Ok((Self { n_basins, n_axes, face_areas, pieces }, notes))
    }

    pub fn pairs(&self, context: &Context) -> Result<Vec<Pair>> {
        context.concat(&self.pieces, |border| border.pair)
    }

    /// The area of each border, which in an image is its length.
    pub fn lengths(&self, context: &Context) -> Result<Vec<f32>> {
        context.concat(&self.pieces, |border| self.area(border) as f32)
    }

    /// The mean strength over each border.
    pub fn strengths(&self, context: &Context) -> Result<Vec<f32>> {
        context.concat(&self.pieces, |border| (border.total_strength / self.area(border)) as f32)
    }

    fn area(&self, border: &Border) -> f64 {
        border.faces.iter().zip(self.face_areas).map(|(&count, area)| f64::from(count) * area).sum()
    }
}

impl Border {
    fn key(&self) -> u64 {
        u64::from(self.pair[0]) << 32 | u64::from(self.pair[1])
    }

    /// Adds up the parts of each border, which different bricks have found.
    fn pooled(mut parts: Vec<Self>) -> Vec<Self> {
        parts.dedup_by(|later, first| {
            if later.pair == first.pair {
                first.faces.iter_mut().zip(later.faces).for_each(|(count, more)| *count += more);
                first.total_strength += later.total_strength;
            }
            later.pair == first.pair
        });
        parts.shrink_to_fit();
        parts
    }
}

/// Calls `visit` for each face between a pixel of `row` and a later one of another basin, with the
/// axis that it lies across, the flat indices of the two, and their leaves in order.
#[inline]
fn for_each_face(
    level: Level,
    labels: &[i32],
    layout: Layout,
    row: usize,
    mut visit: impl FnMut(usize, [usize; 2], Pair),
) {
    let (start, width) = (row * layout.width, layout.width);
    let [behind, below] = layout.rows_after(row).map(|row| Some((row? * width, width)));
    for (axis, others) in [behind, below, Some((start + 1, width - 1))].into_iter().enumerate() {
        let Some((other, len)) = others else { continue };
        let (here, there) = (&labels[start..][..len], &labels[other..][..len]);
        for_each_difference(
            level,
            here,
            there,
            #[inline(always)]
            |x| {
                let (a, b) = (here[x] as u32, there[x] as u32);
                if a.min(b) > 0 {
                    visit(axis, [start + x, other + x], [a.min(b) - 1, a.max(b) - 1]);
                }
            },
        );
    }
}
