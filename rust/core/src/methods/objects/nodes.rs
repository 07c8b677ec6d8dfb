//! The nodes of a tree over [`Regions`], scored as objects.

use std::array::from_fn;

use ndarray::Array2;

use super::look::{self, set_lane};
use super::regions::{Regions, Sums};
use crate::base::pairs::Pair;
use crate::image::network::Network;
use crate::image::pointwise::ln;
use crate::methods::scoring::{LANES, Lanes, describe_each, score_each};
use crate::tree::forest::{add_upwards, join_sums, meeting_joins, parents};
use crate::tree::graph::{add_up, outline_sums};
use crate::tree::linkage::Given;
use crate::{Context, Result, ensure};

const N_FEATURES: usize = look::N_FEATURES + 5;

/// Below this chance of a boundary, an outline is faint.
const FAINT: f32 = 0.2;
/// An object needs this much contour around it, for the root of its area; a sharp disc has about 3.
/// With less, it is a ground that the frame cuts out of a ramp of light.
const MIN_OUTLINE: f64 = 0.6;
/// Of the image. A larger region is the lit middle of an empty field.
const MAX_SHARE: f64 = 0.7;
/// The sums that climb the tree in one task.
const GROUP: usize = 4;

/// A tree in which any two leaves that touch meet.
pub struct Draft<'a> {
    pub basins: Regions<'a>,
    pub joins: &'a [Pair],
    /// That of each join.
    pub heights: &'a [f32],
    pub parents: Vec<i32>,
    /// For each border, the join that removes it.
    pub meetings: Vec<i32>,
}

impl Draft<'_> {
    #[inline(always)]
    fn height(&self, node: usize) -> f32 {
        node.checked_sub(self.parents.len() - self.joins.len()).map_or(0.0, |at| self.heights[at])
    }
}

/// What the features of a tree's nodes are made from.
pub struct Nodes<'a> {
    draft: Draft<'a>,
    /// Each [`GROUP`] of the basins' sums, for the nodes above them.
    sums: Vec<Vec<[f64; GROUP]>>,
    /// Along each leaf's outline: its length, the contour on it, and the length that is faint.
    leaf_outlines: Vec<[f64; 3]>,
    /// The same for the nodes above them, in rows.
    join_outlines: Vec<f64>,
}

impl<'a> Nodes<'a> {
    pub fn new(
        basins: Regions<'a>,
        joins: &'a [Pair],
        heights: &'a [f32],
        context: &Context,
    ) -> Result<Self> {
        ensure!(heights.len() == joins.len(), "each join needs a height");
        let (n_leaves, Given { pairs, strengths, lengths }) = (basins.count(), basins.borders);
        let along = |id: usize| {
            let parts = [1.0, strengths[id], f32::from(strengths[id] < FAINT)];
            parts.map(|part| f64::from(lengths[id]) * f64::from(part))
        };
        let insides = || {
            let parents = parents(n_leaves, joins)?;
            let sums = context.map((0..basins.n_sums()).step_by(GROUP), |first| {
                join_sums(&parents, n_leaves, |leaf| {
                    let row = basins.sums_of(leaf);
                    from_fn(|index| row.get(first + index).copied().unwrap_or(0.0))
                })
            })?;
            Ok((parents, sums))
        };
        let removed = || {
            let meetings = meeting_joins(n_leaves, joins, pairs, context)?;
            let all_meet = meetings.iter().fold(true, |all, &join| all & (join >= 0));
            ensure!(all_meet, "the tree must merge all leaves that touch");
            let add = |sums: &mut [f64], id: usize| {
                sums.iter_mut().zip(along(id)).for_each(|(sum, part)| *sum -= 2.0 * part);
            };
            let changes = add_up([joins.len(), 3], bytemuck::cast_slice(&meetings), add, context)?;
            Ok((meetings, changes))
        };
        let around = || outline_sums(n_leaves, pairs, along, context);
        let (insides, (removed, around)) = context.join(insides, || context.join(removed, around));
        let ((parents, sums), (meetings, mut join_outlines), leaf_outlines) =
            (insides?, removed?, around?);

        // A border lies on the outline of each node from its two basins up to the one that unites them.
        add_upwards(&parents, |leaf| leaf_outlines[leaf], join_outlines.as_chunks_mut().0);
        let draft = Draft { basins, joins, heights, parents, meetings };
        Ok(Self { draft, sums, leaf_outlines, join_outlines })
    }

    /// Frees the sums.
    pub fn into_draft(self) -> Draft<'a> {
        self.draft
    }

    /// Describes each node by a column of numbers: its inside, its outline, its place in the tree.
    pub fn features(&self, context: &Context) -> Result<Array2<f32>> {
        describe_each(self.draft.parents.len(), self.describer(), context)
    }

    /// The chance that each node is one whole object. An object must stay apart from all else up to
    /// the height of `parting`.
    pub fn scores(&self, scorer: &Network, parting: f32, context: &Context) -> Result<Vec<f32>> {
        let (Draft { basins, parents, .. }, count) = (&self.draft, self.draft.parents.len());
        let (scores, area) = context.join(
            || score_each(scorer, count, self.describer(), context),
            || basins.sums.iter().step_by(basins.n_sums()).sum::<f64>(),
        );
        let scores = scores?;
        Ok(context.tabulate(count, |node| {
            let room = &mut Sums::default();
            let sums = self.sums_of(node, room);
            let (seen, share) = basins.area_and_share(sums);
            let is_unfit = self.outline(node)[1] * share < MIN_OUTLINE * seen.sqrt()
                || sums[0] > MAX_SHARE * area
                || self.draft.height(parents[node] as usize) < parting;
            if is_unfit { 0.0 } else { scores[node] }
        }))
    }

    #[inline(always)]
    fn outline(&self, node: usize) -> [f64; 3] {
        match node.checked_sub(self.leaf_outlines.len()) {
            Some(join) => self.join_outlines.as_chunks().0[join],
            None => self.leaf_outlines[node],
        }
    }

    #[inline(always)]
    fn sums_of<'b>(&'b self, node: usize, room: &'b mut Sums) -> &'b [f64] {
        let Some(join) = node.checked_sub(self.leaf_outlines.len()) else {
            return self.draft.basins.sums_of(node);
        };
        for (group, sums) in room.as_chunks_mut().0.iter_mut().zip(&self.sums) {
            *group = sums[join];
        }
        &room[..self.draft.basins.n_sums()]
    }

    fn describer(&self) -> impl Fn(Lanes<usize>) -> [Lanes<f32>; N_FEATURES] + Sync {
        #[inline(always)]
        |nodes: Lanes<usize>| {
            let (draft, room) = (&self.draft, &mut Sums::default());
            let (mut features, mut all_sums) = ([[0.0; LANES]; N_FEATURES], Sums::default());
            let (inside, outside) = features.split_at_mut(look::N_FEATURES);
            for (lane, node) in nodes.into_iter().enumerate() {
                let sums = self.sums_of(node, room);
                set_lane(&mut all_sums, lane, sums.iter().copied());
                let (_, share) = draft.basins.area_and_share(sums);
                let [length, contour, faint] = self.outline(node).map(|sum| (sum * share) as f32);
                let (length, parent) = (length.max(1.0), draft.parents[node] as usize);
                let (own, above) = (draft.height(node), draft.height(parent));
                set_lane(outside, lane, [contour / length, faint / length, length, own, above]);
            }
            inside.copy_from_slice(&draft.basins.looks(&all_sums).features);
            // The outline's length becomes its raggedness.
            for (length, log_area) in outside[2].iter_mut().zip(inside[0]) {
                *length =
                    (ln(*length * draft.basins.scale as f32) - log_area / 2.0).clamp(-1.0, 4.0);
            }
            features
        }
    }
}
