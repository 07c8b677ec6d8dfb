//! Average linkage one merge at a time. A merge visits only the region with fewer neighbours.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Border, Given, Merge};
use crate::base::pairs::{Pair, pair_key};
use crate::{Context, Result};

const NONE: u32 = u32::MAX;

/// Merges up to the `ceiling`, by the rule of [`super::partial_linkage`] for `held` regions.
pub(super) fn merge(
    held: &mut [bool],
    borders: Vec<Border>,
    given: Given,
    ceiling: f32,
    context: &Context,
) -> Result<Vec<Merge>> {
    let mut graph = Graph::new(held.len(), borders, given, context);
    // Sorting the initial borders once is cheaper than taking them all through the heap.
    let low = (0..).zip(&graph.borders).filter(|(_, border)| border.strength <= ceiling);
    let mut initial: Vec<u64> = low.map(|(id, border)| border.rank(id)).collect();
    initial.sort_unstable();
    let (mut initial, mut merges) = (initial.into_iter().peekable(), Vec::new());
    loop {
        context.check()?;
        let next_changed = graph.changed.peek().map_or(u64::MAX, |rank| rank.0);
        let next = initial.next_if(|&rank| rank < next_changed);
        let Some(rank) = next.or_else(|| graph.changed.pop().map(|rank| rank.0)) else {
            return Ok(merges);
        };
        let id = rank as u32;
        let border = &graph.borders[id as usize];
        let is_due = graph.is_live[id as usize] && border.rank(id) == rank;
        if is_due && border.strength <= ceiling && graph.may_merge(border.regions, held) {
            merges.push(border.merge());
            graph.contract(id);
        }
    }
}

/// A region's borders, dead ones included, as a chain of sides. Border `i` has `2 i` and `2 i + 1`.
#[derive(Clone, Copy)]
struct Outline {
    first_side: u32,
    len: u32,
}

struct Graph<'a> {
    given: Given<'a>,
    borders: Vec<Border>,
    is_live: Vec<bool>,
    outlines: Vec<Outline>,
    next_sides: Vec<u32>,
    /// The live border between two regions. Entries of regions that are gone are never read.
    between: FxHashMap<u64, u32>,
    /// The new ranks of borders that have absorbed another.
    changed: BinaryHeap<Reverse<u64>>,
}

impl<'a> Graph<'a> {
    fn new(n_regions: usize, borders: Vec<Border>, given: Given<'a>, context: &Context) -> Self {
        let count = borders.len();
        let mut graph = Self {
            given,
            borders,
            is_live: vec![true; count],
            outlines: context.filled(n_regions, Outline { first_side: NONE, len: 0 }),
            next_sides: vec![NONE; 2 * count],
            between: FxHashMap::with_capacity_and_hasher(2 * count, Default::default()),
            changed: BinaryHeap::new(),
        };
        for id in 0..count as u32 {
            if graph.register(id) {
                graph.attach(2 * id);
                graph.attach(2 * id + 1);
            }
        }
        graph
    }

    /// Adds a side to the outline of its region.
    fn attach(&mut self, side: u32) {
        let region = self.borders[side as usize / 2].regions[side as usize % 2];
        let outline = &mut self.outlines[region as usize];
        self.next_sides[side as usize] = std::mem::replace(&mut outline.first_side, side);
        outline.len += 1;
    }

    /// Enters a border, or adds it to the one that already parts its regions and returns false.
    fn register(&mut self, id: u32) -> bool {
        let border = self.borders[id as usize];
        let twin_id = match self.between.entry(pair_key(border.regions)) {
            Entry::Vacant(entry) => {
                entry.insert(id);
                return true;
            }
            Entry::Occupied(entry) => *entry.get(),
        };
        self.is_live[id as usize] = false;
        let twin = &mut self.borders[twin_id as usize];
        twin.absorb(&border, self.given);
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
        let (mut side, mut n_held) = (self.outlines[free].first_side, 0);
        while side != NONE {
            let id = side as usize / 2;
            let other = self.borders[id].regions[1 - side as usize % 2];
            n_held += usize::from(self.is_live[id] && held[other as usize]);
            side = self.next_sides[side as usize];
        }
        held[free] = true;
        n_held == 1
    }

    /// Merges the regions on either side of a border.
    fn contract(&mut self, id: u32) {
        self.is_live[id as usize] = false;
        let [mut gone, mut kept] = self.borders[id as usize].regions;
        if self.outlines[gone as usize].len > self.outlines[kept as usize].len {
            (gone, kept) = (kept, gone);
        }
        let mut side = self.outlines[gone as usize].first_side;
        while side != NONE {
            let (moved, next) = (side / 2, self.next_sides[side as usize]);
            if self.is_live[moved as usize] {
                self.borders[moved as usize].regions[side as usize % 2] = kept;
                if self.register(moved) {
                    self.attach(side);
                }
            }
            side = next;
        }
    }
}
