//! A tree rebuilt so that one cut has the objects, and the connected parts of the background.
//!
//! The draft's *parts* stay as they are: its objects, and its largest nodes without any object.
//! Only the *mixed* nodes above them are replaced.

use super::nodes::Draft;
use crate::base::pairs::Pair;
use crate::base::pool::sort;
use crate::base::strips::ranges;
use crate::base::union_find::UnionFind;
use crate::tree::linkage::{Given, average_linkage};
use crate::tree::selection::best_disjoint;
use crate::{Context, Result, ensure};

/// The height of that cut, and the score that an object exceeds.
const LEVEL: f32 = 0.5;
/// No merge is this near to it.
const GAP: f32 = 0.01;

pub struct ScoredTree {
    pub joins: Vec<Pair>,
    pub heights: Vec<f32>,
    /// That of each node.
    pub scores: Vec<f32>,
}

/// Takes the best disjoint nodes as objects. Each object, and each connected part of the
/// background, merges below [`LEVEL`] in the draft's order. All else merges above it, by the
/// borders' `strengths`.
///
/// A node can be an object if its chance exceeds the `threshold`, which becomes a score of `LEVEL`.
pub fn scored_tree(
    draft: &Draft,
    chances: &[f32],
    threshold: f32,
    strengths: &[f32],
    context: &Context,
) -> Result<ScoredTree> {
    let (n_leaves, Given { pairs, lengths, .. }) = (draft.basins.count(), draft.basins.borders);
    ensure!(strengths.len() == pairs.len(), "each border needs a strength");
    let scores = context.tabulate(chances.len(), |node| match chances[node] {
        chance if chance < threshold => LEVEL * chance / threshold,
        chance => (LEVEL + (1.0 - LEVEL) * (chance - threshold) / (1.0 - threshold)).min(1.0),
    });
    let gains = context.tabulate(scores.len(), |node| f64::from(scores[node] - LEVEL));
    let holders = best_disjoint(&draft.parents, &gains)?;
    let parts = Parts::new(&draft.parents, &holders);
    let sides = |id: usize| pairs[id].map(|leaf| parts.numbers[leaf as usize]);
    let is_outer = |id: &usize| parts.numbers[n_leaves + draft.meetings[*id] as usize] == MIXED;
    let batches = ranges(pairs.len(), context.task_size(pairs.len()));
    let outer = context.map(batches, |ids| Vec::from_iter(ids.filter(is_outer)))?;
    let outer = context.concat(&outer, |&id| id)?;

    // A node that the draft lacked was never weighed against the objects, and must not displace one.
    let mut unions = Unions::new(parts.count);
    let unite = |unions: &mut Unions, id: usize| {
        let (holder, count) = unions.unite(sides(id), n_leaves + draft.meetings[id] as usize)?;
        Some(if count == parts.counts[holder] { scores[holder] } else { 0.0 })
    };
    let mut tree = ScoredTree::of_leaves(&scores[..n_leaves]);
    let in_background = |index: usize| {
        let id = outer[index];
        let is_background = pairs[id].iter().all(|&leaf| holders[leaf as usize] < 0);
        is_background.then_some((draft.meetings[id] as usize, id))
    };
    let background = sort(outer.len(), in_background, |one| one.0 as u64, |piece| piece, context)?;
    let mut background = background.into_iter().flatten().peekable();
    for (join, (&pair, &height)) in draft.joins.iter().zip(draft.heights).enumerate() {
        let height = height * (LEVEL - GAP);
        if parts.numbers[n_leaves + join] != MIXED {
            tree.push(pair, height, scores[n_leaves + join]);
        }
        while let Some((_, id)) = background.next_if(|border| border.0 == join) {
            if let Some(score) = unite(&mut unions, id) {
                tree.push(pairs[id], height, score);
            }
        }
    }

    let names: Vec<_> = (0..parts.count).map(|part| unions.sets.find(part)).collect();
    let regions = |id: usize| sides(id).map(|part| names[part as usize]);
    let left = context.map(outer.chunks(context.batch_size(outer.len())), |ids| {
        Vec::from_iter(ids.iter().copied().filter(|&id| regions(id)[0] != regions(id)[1]))
    })?;
    let left = context.concat(&left, |&id| id)?;
    let given = Given {
        pairs: &context.tabulate(left.len(), |index| regions(left[index])),
        strengths: &context.tabulate(left.len(), |index| strengths[left[index]]),
        lengths: &context.tabulate(left.len(), |index| lengths[left[index]]),
    };
    for (index, strength) in average_linkage(names.len(), given, f32::INFINITY, context)? {
        let (id, lowest) = (left[index as usize], LEVEL + GAP);
        let score = unite(&mut unions, id).expect("a merge unites two regions");
        tree.push(pairs[id], (lowest + (1.0 - lowest) * strength).min(1.0), score);
    }
    Ok(tree)
}

impl ScoredTree {
    fn of_leaves(leaf_scores: &[f32]) -> Self {
        let count = leaf_scores.len();
        let mut scores = Vec::with_capacity(2 * count);
        scores.extend_from_slice(leaf_scores);
        Self { joins: Vec::with_capacity(count), heights: Vec::with_capacity(count), scores }
    }

    #[inline]
    fn push(&mut self, join: Pair, height: f32, score: f32) {
        self.joins.push(join);
        self.heights.push(height);
        self.scores.push(score);
    }
}

const MIXED: u32 = u32::MAX;

struct Parts {
    count: u32,
    /// For each node, the part that holds it, or `MIXED`.
    numbers: Vec<u32>,
    /// For each mixed node, how many parts it holds.
    counts: Vec<u32>,
}

impl Parts {
    /// `holders` has the object that holds each node, or -1.
    fn new(parents: &[i32], holders: &[i32]) -> Self {
        let (mut numbers, mut counts) = (vec![0; parents.len()], vec![0; parents.len()]);
        for (node, &parent) in parents.iter().enumerate().filter(|&(a, &b)| a != b as usize) {
            let (parent, is_mixed) = (parent as usize, numbers[node] == MIXED);
            numbers[parent] |= MIXED * u32::from(is_mixed | (holders[node] == node as i32));
            counts[parent] += if is_mixed { counts[node] } else { 1 };
        }
        let mut count = 0;
        for (node, &parent) in parents.iter().enumerate().rev() {
            if numbers[node] != MIXED {
                let above = if parent as usize == node { MIXED } else { numbers[parent as usize] };
                numbers[node] = if above == MIXED { count } else { above };
                count += u32::from(above == MIXED);
            }
        }
        Self { count, numbers, counts }
    }
}

/// The regions of the new tree, as sets of parts.
struct Unions {
    sets: UnionFind,
    /// For each set, the draft's lowest node that holds it, and the number of its parts.
    extents: Vec<(usize, u32)>,
}

impl Unions {
    fn new(n_parts: u32) -> Self {
        Self { sets: UnionFind::new(n_parts as usize), extents: vec![(0, 1); n_parts as usize] }
    }

    /// Unites the sets of two parts that meet at a node, if they are apart. Returns the new extent.
    fn unite(&mut self, parts: Pair, meeting: usize) -> Option<(usize, u32)> {
        let [a, b] = parts.map(|part| self.sets.find(part));
        self.sets.unite(a, b).then(|| {
            let [first, second] = [a, b].map(|set| self.extents[set as usize]);
            let extent = (meeting.max(first.0).max(second.0), first.1 + second.1);
            self.extents[a.min(b) as usize] = extent;
            extent
        })
    }
}
