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
    let pairs = draft.basins.borders.pairs;
    ensure!(strengths.len() == pairs.len(), "each border needs a strength");
    let scores = context.tabulate(chances.len(), |node| match chances[node] {
        chance if chance < threshold => LEVEL * chance / threshold,
        chance => (LEVEL + (1.0 - LEVEL) * (chance - threshold) / (1.0 - threshold)).min(1.0),
    });
    let gains = context.tabulate(scores.len(), |node| f64::from(scores[node] - LEVEL));
    let holders = best_disjoint(&draft.parents, &gains)?;
    let rebuilder = Rebuilder { draft, parts: Parts::new(&draft.parents, &holders), scores };

    let is_outer = |id: usize| rebuilder.is_mixed(draft.meetings[id] as usize);
    let outer = filtered(pairs.len(), |id| is_outer(id).then_some(id), context)?;
    let in_background = |index: usize| {
        let id = outer[index];
        let is_background = pairs[id].iter().all(|&leaf| holders[leaf as usize] < 0);
        is_background.then_some((draft.meetings[id] as u64, id))
    };
    let sorted = sort(outer.len(), in_background, |one| one.0, |piece| piece, context)?;
    let mut unions = Unions::new(rebuilder.parts.count);
    let ids = sorted.into_iter().flatten().map(|(_, id)| id);
    let background: Vec<_> =
        ids.filter_map(|id| Some((id, rebuilder.unite(&mut unions, id)?))).collect();

    let (mut tree, upper) = context.join(
        || rebuilder.lower_tree(&background),
        || rebuilder.upper_merges(unions, &outer, strengths, context),
    );
    for (join, strength, score) in upper? {
        tree.push(join, (LEVEL + GAP + (1.0 - LEVEL - GAP) * strength).min(1.0), score);
    }
    Ok(tree)
}

/// What `element` gives for the indices below `len`, in order.
fn filtered(
    len: usize,
    element: impl Fn(usize) -> Option<usize> + Sync,
    context: &Context,
) -> Result<Vec<usize>> {
    let batches = ranges(len, 4 * context.batch_size(len));
    context.concat(&context.map(batches, |ids| ids.filter_map(&element).collect())?, |&one| one)
}

struct Rebuilder<'a> {
    draft: &'a Draft<'a>,
    parts: Parts,
    /// Those of the draft's nodes.
    scores: Vec<f32>,
}

impl Rebuilder<'_> {
    fn n_leaves(&self) -> usize {
        self.scores.len() - self.draft.joins.len()
    }

    fn is_mixed(&self, join: usize) -> bool {
        self.parts.numbers[self.n_leaves() + join] == MIXED
    }

    /// The parts on either side of a border.
    fn sides(&self, id: usize) -> Pair {
        self.draft.basins.borders.pairs[id].map(|leaf| self.parts.numbers[leaf as usize])
    }

    /// Merges across a border, unless its sides are one already, and returns the new node's score.
    ///
    /// A node that the draft lacked was never weighed against the objects, and must not displace one.
    fn unite(&self, unions: &mut Unions, id: usize) -> Option<f32> {
        let meeting = self.n_leaves() + self.draft.meetings[id] as usize;
        let (holder, count) = unions.unite(self.sides(id), meeting)?;
        Some(if count == self.parts.counts[holder] { self.scores[holder] } else { 0.0 })
    }

    /// The merges within the parts, and between them those across some borders, with their scores.
    fn lower_tree(&self, background: &[(usize, f32)]) -> ScoredTree {
        let (Draft { basins, joins, heights, meetings, .. }, count) = (self.draft, self.n_leaves());
        let mut tree = ScoredTree {
            joins: Vec::with_capacity(joins.len()),
            heights: Vec::with_capacity(joins.len()),
            scores: Vec::with_capacity(self.scores.len()),
        };
        tree.scores.extend_from_slice(&self.scores[..count]);
        let mut background = background.iter().peekable();
        for (join, (&pair, &height)) in joins.iter().zip(*heights).enumerate() {
            let height = height * (LEVEL - GAP);
            if !self.is_mixed(join) {
                tree.push(pair, height, self.scores[count + join]);
            }
            while let Some(&(id, score)) = background.next_if(|one| meetings[one.0] == join as i32)
            {
                tree.push(basins.borders.pairs[id], height, score);
            }
        }
        tree
    }

    /// Links the `unions` across the `outer` borders. Returns each join, its strength and its score.
    fn upper_merges(
        &self,
        mut unions: Unions,
        outer: &[usize],
        strengths: &[f32],
        context: &Context,
    ) -> Result<Vec<(Pair, f32, f32)>> {
        let Given { pairs, lengths, .. } = self.draft.basins.borders;
        let names: Vec<_> = (0..self.parts.count).map(|part| unions.sets.find(part)).collect();
        let regions = |id: usize| self.sides(id).map(|part| names[part as usize]);
        let is_left = |&id: &usize| regions(id)[0] != regions(id)[1];
        let left = filtered(outer.len(), |index| Some(outer[index]).filter(is_left), context)?;
        let given = Given {
            pairs: &context.tabulate(left.len(), |index| regions(left[index])),
            strengths: &context.tabulate(left.len(), |index| strengths[left[index]]),
            lengths: &context.tabulate(left.len(), |index| lengths[left[index]]),
        };
        let merges = average_linkage(names.len(), given, f32::INFINITY, context)?;
        let scored = merges.into_iter().map(|(index, strength)| {
            let id = left[index as usize];
            (pairs[id], strength, self.unite(&mut unions, id).expect("a merge unites two regions"))
        });
        Ok(scored.collect())
    }
}

impl ScoredTree {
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
