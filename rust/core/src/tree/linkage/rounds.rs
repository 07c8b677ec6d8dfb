//! Average linkage in parallel, by rounds of merges that nothing can forestall.
//!
//! A pooled border is never weaker than the weaker of its parts. So a border that is the weakest
//! of both its regions stays so until they merge, whatever happens elsewhere. It may also be the
//! weakest of only one, if that region's other neighbours have none as weak: they then stay as they
//! are until it has gone. So a ground takes in many neighbours in one round.
//!
//! Each task owns a range of regions, and its *share* holds the borders whose smaller region lies
//! there. Two borders that come to part the same regions therefore meet in one share.

use std::convert::identity;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::twins::pool_twins;
use super::{Border, Given, Merge};
use crate::base::pool::SortedLists;
use crate::base::union_find::SharedUnionFind;
use crate::{Context, Result};

/// Merges while rounds pay, and leaves the borders that still matter in the `shares`.
///
/// They stop paying where regions must take turns, as along a run of equal strengths.
pub(super) fn merge(
    n_regions: usize,
    shares: &mut Vec<Vec<Border>>,
    given: Given,
    ceiling: f32,
    context: &Context,
) -> Result<Vec<Vec<Merge>>> {
    let mut merges = Vec::new();
    if shares.len() <= 1 {
        return Ok(merges);
    }
    let mut rounds = Rounds::new(n_regions, shares, given, ceiling, context);
    loop {
        let count: usize = shares.iter().map(Vec::len).sum();
        rounds.regroup(shares)?;
        let made = rounds.merge_sure(shares)?;
        let n_merges: usize = made.iter().map(Vec::len).sum();
        merges.push(made.concat());
        // A round visits every border. The more there are, the more threads can share that cost.
        let visits_per_merge = (64 * count / context.grain).clamp(16, 128);
        if n_merges * visits_per_merge <= count || count < context.grain / 32 {
            context
                .for_each(shares, |share| share.iter_mut().for_each(|one| rounds.rename(one)))?;
            return Ok(merges);
        }
        rounds.join_small_shares(shares);
    }
}

struct Rounds<'a> {
    /// The first region of each share, and at last the number of regions.
    bounds: Vec<u32>,
    /// The least rank among each region's borders.
    weakest: Vec<AtomicU64>,
    /// Whether each region must wait for a neighbour, other than that behind its weakest border.
    waits: Vec<AtomicBool>,
    /// The merged regions, by their [`Rounds::flipped`] numbers.
    sets: SharedUnionFind,
    given: Given<'a>,
    ceiling: f32,
    context: &'a Context,
}

impl<'a> Rounds<'a> {
    fn new(
        n_regions: usize,
        shares: &[Vec<Border>],
        given: Given<'a>,
        ceiling: f32,
        context: &'a Context,
    ) -> Self {
        let firsts = shares[1..].iter().map(|share| share[0].regions[0].min(share[0].regions[1]));
        let mut bounds: Vec<_> = firsts.chain([0, n_regions as u32]).collect();
        bounds.sort_unstable();
        let weakest = context.tabulate(n_regions, |_| AtomicU64::new(u64::MAX));
        let waits = context.tabulate(n_regions, |_| AtomicBool::new(false));
        let sets = SharedUnionFind::new(n_regions, context);
        Self { bounds, weakest, waits, sets, given, ceiling, context }
    }

    /// A set is named after its last member, so a ground's many borders lie in many shares.
    fn flipped(&self, region: u32) -> u32 {
        self.weakest.len() as u32 - 1 - region
    }

    fn rename(&self, border: &mut Border) {
        let [a, b] =
            border.regions.map(|region| self.flipped(self.sets.find(self.flipped(region))));
        border.regions = [a.min(b), a.max(b)];
    }

    /// Brings the borders up to date with the merges, and finds each region's weakest.
    fn regroup(&self, shares: &mut [Vec<Border>]) -> Result<()> {
        let owner = |border: &Border| u64::from(border.regions[0]);
        let owned = self.bounds.windows(2).map(|bounds| bounds[0]..bounds[1]);
        let sent = self.context.map(shares.iter_mut().zip(owned.clone()), |(share, owned)| {
            for region in owned.start as usize..owned.end as usize {
                self.weakest[region].store(u64::MAX, Relaxed);
                self.waits[region].store(false, Relaxed);
            }
            let is_leaving = |border: &mut Border| {
                self.rename(border);
                !owned.contains(&border.regions[0])
            };
            let mut sent: Vec<_> = share.extract_if(.., is_leaving).collect();
            sent.sort_by_key(owner);
            sent
        })?;
        let sent = SortedLists::new(&sent, owner);
        self.context.for_each(shares.iter_mut().zip(owned), |(share, owned)| {
            if !owned.is_empty() {
                sent.gather(owned.start.into()..=(owned.end - 1).into(), share);
            }
            pool_twins(share, identity, self.given);
            for border in share {
                let rank = border.rank(border.weakest);
                for weakest in border.regions.map(|region| &self.weakest[region as usize]) {
                    // Most ranks are not the least, and reading leaves the cache line shared.
                    if rank < weakest.load(Relaxed) {
                        weakest.fetch_min(rank, Relaxed);
                    }
                }
            }
        })
    }

    /// Of a border's two regions, the one whose weakest border is the stronger; that border's rank;
    /// and whether it is the weakest of both.
    fn later_side(&self, border: &Border) -> (usize, u64, bool) {
        let [a, b] = border.regions.map(|region| self.weakest[region as usize].load(Relaxed));
        (border.regions[usize::from(a < b)] as usize, a.max(b), a == b)
    }

    /// Also drops the borders of regions that can never merge below the ceiling.
    fn merge_sure(&self, shares: &mut [Vec<Border>]) -> Result<Vec<Vec<Merge>>> {
        self.context.for_each(&*shares, |share| {
            for border in share {
                // No two borders have one rank.
                let (region, rank, _) = self.later_side(border);
                if rank != border.rank(border.weakest) {
                    self.waits[region].store(true, Relaxed);
                }
            }
        })?;
        self.context.map(shares, |share| {
            let mut merges = Vec::new();
            share.retain(|border| {
                let (region, rank, is_mutual) = self.later_side(border);
                let matters = f32::from_bits((rank >> 32) as u32) <= self.ceiling;
                let is_sure = is_mutual | !self.waits[region].load(Relaxed);
                if matters & is_sure {
                    let [a, b] = border.regions.map(|region| self.flipped(region));
                    self.sets.unite(a, b);
                    merges.push(border.merge());
                }
                matters & !is_sure
            });
            merges
        })
    }

    /// Halves the number of shares once they have dwindled.
    fn join_small_shares(&mut self, shares: &mut Vec<Vec<Border>>) {
        let count: usize = shares.iter().map(Vec::len).sum();
        if shares.len() > 1 && 256 * count < shares.len() * self.context.grain {
            let end = self.bounds[shares.len()];
            self.bounds = self.bounds[..shares.len()].iter().copied().step_by(2).collect();
            self.bounds.push(end);
            *shares = shares.chunks(2).map(<[_]>::concat).collect();
        }
    }
}
