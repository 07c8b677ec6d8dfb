//! The merge tree of a region graph by average linkage (Arbeláez et al. 2011, section 4.2).

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::base::pairs::{Pair, ensure_pairs, pair_key};
use crate::{Context, Result, ensure};

/// All that two current regions have in common.
struct Border {
    regions: Pair,
    total_strength: f64,
    length: f64,
    /// The weakest of the given borders that this one is made of.
    weakest: u32,
    is_live: bool,
}

impl Border {
    fn strength(&self) -> f32 {
        (self.total_strength / self.length) as f32
    }

    /// Sorts by strength, then by `id`: non-negative floats order as their bits do.
    fn rank(&self, id: u32) -> u64 {
        u64::from(self.strength().abs().to_bits()) << 32 | u64::from(id)
    }
}

/// Repeatedly merges the two regions whose common border has the lowest mean strength.
///
/// Returns, for each merge in order, the index of the weakest given border that it removes, and
/// its height. Heights never fall, and merging stops above `ceiling`.
/// Parts of the graph that no border links stay apart.
/// A merge visits only the region with fewer neighbours, so the time is O(E log E).
pub fn average_linkage(
    n_regions: usize,
    pairs: &[Pair],
    strengths: &[f32],
    lengths: &[f32],
    ceiling: f32,
    context: &Context,
) -> Result<(Vec<u32>, Vec<f32>)> {
    merge(vec![false; n_regions], pairs, strengths, lengths, ceiling, context)
}

/// The merges of `average_linkage` that a part of a graph settles, whatever the rest may be.
///
/// `held` marks the regions that have borders outside the part, through which any two of them may
/// have merged. So two held regions never merge here, and a free one joins a held one only if it
/// touches no other; if it does, it is held from then on. Contracting these merges in every part
/// and linking what is left gives the tree of the whole, once all merges are sorted by height.
pub fn partial_linkage(
    held: &[bool],
    pairs: &[Pair],
    strengths: &[f32],
    lengths: &[f32],
    context: &Context,
) -> Result<(Vec<u32>, Vec<f32>)> {
    merge(held.to_vec(), pairs, strengths, lengths, f32::INFINITY, context)
}

fn merge(
    mut held: Vec<bool>,
    pairs: &[Pair],
    strengths: &[f32],
    lengths: &[f32],
    ceiling: f32,
    context: &Context,
) -> Result<(Vec<u32>, Vec<f32>)> {
    let n_regions = held.len();
    ensure_pairs(pairs, n_regions)?;
    ensure!(
        strengths.len() == pairs.len() && strengths.iter().all(|s| (0.0..=f32::MAX).contains(s)),
        "each border needs a finite strength that is not negative"
    );
    ensure!(
        lengths.len() == pairs.len() && lengths.iter().all(|&l| l > 0.0 && l.is_finite()),
        "each border needs a finite, positive length"
    );
    let mut graph = Graph::new(n_regions, pairs, strengths, lengths);
    // Sorting the initial borders once is cheaper than taking them all through the heap.
    let low = (0..).zip(&graph.borders).filter(|(_, border)| border.strength() <= ceiling);
    let mut initial: Vec<u64> = low.map(|(id, border)| border.rank(id)).collect();
    initial.par_sort_unstable();
    let mut initial = initial.into_iter().peekable();
    let (mut removed, mut heights) = (Vec::new(), Vec::new());
    let mut height = 0.0_f32;
    loop {
        context.check()?;
        let next_changed = graph.changed.peek().map_or(u64::MAX, |rank| rank.0);
        let next = initial.next_if(|&rank| rank < next_changed);
        let Some(rank) = next.or_else(|| graph.changed.pop().map(|rank| rank.0)) else {
            return Ok((removed, heights));
        };
        let id = rank as u32;
        let border = &graph.borders[id as usize];
        let is_due = border.is_live && border.rank(id) == rank && border.strength() <= ceiling;
        if is_due && graph.may_merge(border.regions, &mut held) {
            height = height.max(border.strength());
            heights.push(height);
            removed.push(border.weakest);
            graph.contract(id);
        }
    }
}

struct Graph<'a> {
    strengths: &'a [f32],
    borders: Vec<Border>,
    /// Each region's borders, dead ones included.
    outlines: Vec<Vec<u32>>,
    /// The live border between two regions. Entries of regions that are gone are never read.
    between: FxHashMap<u64, u32>,
    /// The new ranks of borders that have absorbed another.
    changed: BinaryHeap<Reverse<u64>>,
}

impl<'a> Graph<'a> {
    fn new(n_regions: usize, pairs: &[Pair], strengths: &'a [f32], lengths: &[f32]) -> Self {
        let border = |id: usize| Border {
            regions: pairs[id],
            total_strength: f64::from(strengths[id]) * f64::from(lengths[id]),
            length: f64::from(lengths[id]),
            weakest: id as u32,
            is_live: true,
        };
        let mut graph = Self {
            strengths,
            borders: (0..pairs.len()).map(border).collect(),
            outlines: (0..n_regions).map(|_| Vec::with_capacity(8)).collect(),
            between: FxHashMap::with_capacity_and_hasher(2 * pairs.len(), Default::default()),
            changed: BinaryHeap::new(),
        };
        for (id, pair) in (0..).zip(pairs) {
            if graph.register(id) {
                pair.iter().for_each(|&region| graph.outlines[region as usize].push(id));
            }
        }
        graph
    }

    /// Enters a border, or adds it to the one that already parts its regions and returns false.
    fn register(&mut self, id: u32) -> bool {
        let twin_id = match self.between.entry(pair_key(self.borders[id as usize].regions)) {
            Entry::Vacant(entry) => {
                entry.insert(id);
                return true;
            }
            Entry::Occupied(entry) => *entry.get(),
        };
        let [border, twin] = (self.borders.get_disjoint_mut([id as usize, twin_id as usize]))
            .expect("a border is registered once for each pair of regions");
        border.is_live = false;
        twin.total_strength += border.total_strength;
        twin.length += border.length;
        if self.strengths[border.weakest as usize] < self.strengths[twin.weakest as usize] {
            twin.weakest = border.weakest;
        }
        self.changed.push(Reverse(twin.rank(twin_id)));
        false
    }

    /// Applies the rule of `partial_linkage`. Whatever meets a held region is held afterwards.
    fn may_merge(&self, [a, b]: Pair, held: &mut [bool]) -> bool {
        let free = match (held[a as usize], held[b as usize]) {
            (false, false) => return true,
            (true, true) => return false,
            (true, false) => b as usize,
            (false, true) => a as usize,
        };
        let touches_held = |&&id: &&u32| {
            let border = &self.borders[id as usize];
            border.is_live && border.regions.iter().any(|&side| held[side as usize])
        };
        let touches_one = self.outlines[free].iter().filter(touches_held).count() == 1;
        held[free] = true;
        touches_one
    }

    /// Merges the regions on either side of a border.
    fn contract(&mut self, id: u32) {
        self.borders[id as usize].is_live = false;
        let [mut gone, mut kept] = self.borders[id as usize].regions;
        if self.outlines[gone as usize].len() > self.outlines[kept as usize].len() {
            (gone, kept) = (kept, gone);
        }
        for moved in std::mem::take(&mut self.outlines[gone as usize]) {
            let border = &mut self.borders[moved as usize];
            if border.is_live {
                border.regions = border.regions.map(|side| if side == gone { kept } else { side });
                if self.register(moved) {
                    self.outlines[kept as usize].push(moved);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn means_are_weighted_by_length() {
        let pairs = [[0, 1], [1, 2], [0, 2]];
        let (strengths, lengths) = ([0.125, 1.0, 0.5], [1.0, 1.0, 3.0]);
        let tree = average_linkage(4, &pairs, &strengths, &lengths, 1.0, &Context::default());
        assert_eq!(tree, Ok((vec![0, 2], vec![0.125, 0.625])));
    }
}
