//! The merge tree of a region graph by average linkage (Arbeláez et al. 2011, section 4.2).

mod queue;
mod rounds;
mod serial;
mod twins;

use std::ops::Range;

use crate::base::pairs::{Pair, ensure_pairs};
use crate::base::pool::sort;
use crate::base::strips::ranges;
use crate::base::union_find::SharedUnionFind;
use crate::{Context, Result, ensure};

/// The borders as they are given: their regions, mean strengths and lengths.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub pairs: &'a [Pair],
    pub strengths: &'a [f32],
    pub lengths: &'a [f32],
}

impl Given<'_> {
    pub fn ensure_valid(self, n_regions: usize) -> Result<()> {
        let Self { pairs, strengths, lengths } = self;
        ensure_pairs(pairs, n_regions)?;
        let all_in = |values: &[f32], least: f32| {
            let is_in = |&value: &f32| (least <= value) & (value <= f32::MAX);
            values.len() == pairs.len() && values.iter().fold(true, |all, value| all & is_in(value))
        };
        ensure!(all_in(strengths, 0.0), "each border needs a finite strength that is not negative");
        ensure!(all_in(lengths, 0_f32.next_up()), "each border needs a finite, positive length");
        Ok(())
    }

    fn borders(self, ids: Range<usize>) -> Vec<Border> {
        let border = |id: usize| Border {
            regions: self.pairs[id],
            strength: self.strengths[id].abs(),
            length: self.lengths[id],
            weakest: id as u32,
        };
        ids.map(border).collect()
    }
}

/// All that two current regions have in common.
#[derive(Clone, Copy)]
struct Border {
    regions: Pair,
    strength: f32,
    length: f32,
    /// The weakest of the given borders that this one is made of.
    weakest: u32,
}

impl Border {
    /// Sorts by strength, then by `id`: floats that are not negative order as their bits do.
    fn rank(&self, id: u32) -> u64 {
        u64::from(self.strength.to_bits()) << 32 | u64::from(id)
    }

    /// Even when rounded, the new strength lies between the two old ones.
    fn absorb(&mut self, twin: &Self, given: Given) {
        let length = f64::from(self.length) + f64::from(twin.length);
        let total = |border: &Self| f64::from(border.strength) * f64::from(border.length);
        self.strength = ((total(self) + total(twin)) / length) as f32;
        self.length = (length as f32).min(f32::MAX);
        if given.strengths[twin.weakest as usize] < given.strengths[self.weakest as usize] {
            self.weakest = twin.weakest;
        }
    }

    fn merge(&self) -> Merge {
        (self.weakest, self.strength)
    }
}

/// The weakest given border that a merge removes, and the merge's height.
pub type Merge = (u32, f32);

/// Repeatedly merges the two regions whose common border has the lowest mean strength.
///
/// Returns the merges in order. Heights never fall, and merging stops above `ceiling`.
/// Parts of the graph that no border links stay apart. The time is O(E log E).
pub fn average_linkage(
    n_regions: usize,
    given: Given,
    ceiling: f32,
    context: &Context,
) -> Result<Vec<Merge>> {
    // A stable sort leaves each merge after those of its height that made its regions.
    let merges = context.concat(&unsorted(n_regions, given, ceiling, context)?, |&merge| merge)?;
    let height = |merge: &Merge| u64::from(merge.1.to_bits());
    let sorted = sort(merges.len(), |index| Some(merges[index]), height, |piece| piece, context)?;
    context.concat(&sorted, |&merge| merge)
}

/// The regions that [`average_linkage`] leaves, numbered from 0 in the order of their first members.
pub fn regions_below(
    n_regions: usize,
    given: Given,
    ceiling: f32,
    context: &Context,
) -> Result<Vec<i32>> {
    let merges = context.concat(&unsorted(n_regions, given, ceiling, context)?, |merge| merge.0)?;
    let sets = SharedUnionFind::new(n_regions, context);
    context.for_each(merges.chunks(4 * context.batch_size(merges.len())), |ids| {
        ids.iter().map(|&id| given.pairs[id as usize]).for_each(|[a, b]| sets.unite(a, b));
    })?;
    let mut labels = sets.into_labels(context)?;
    labels.iter_mut().for_each(|label| *label -= 1);
    Ok(labels)
}

/// Lists of merges, each after those that made its regions.
fn unsorted(
    n_regions: usize,
    given: Given,
    ceiling: f32,
    context: &Context,
) -> Result<Vec<Vec<Merge>>> {
    given.ensure_valid(n_regions)?;
    let count = given.pairs.len();
    let (mut merges, rest) = if count <= context.grain {
        let mut borders = given.borders(0..count);
        (vec![serial::merge(n_regions, &mut borders, given, ceiling)], borders)
    } else {
        let ids = ranges(count, context.batch_size(count));
        let mut shares = context.map(ids, |ids| given.borders(ids))?;
        let merges = rounds::merge(n_regions, &mut shares, given, ceiling, context)?;
        (merges, shares.into_iter().flatten().collect())
    };
    merges.push(queue::merge(&mut vec![false; n_regions], rest, given, ceiling, context)?);
    Ok(merges)
}

/// The merges of `average_linkage` that a part of a graph settles, whatever the rest may be.
///
/// `held` marks the regions that have borders outside the part, through which any two of them may
/// have merged. So two held regions never merge here, and a free one joins a held one only if it
/// touches no other; if it does, it is held from then on. Contracting these merges in every part
/// and linking what is left gives the tree of the whole, once all merges are sorted by height.
pub fn partial_linkage(held: &[bool], given: Given, context: &Context) -> Result<Vec<Merge>> {
    given.ensure_valid(held.len())?;
    let borders = given.borders(0..given.pairs.len());
    queue::merge(&mut held.to_vec(), borders, given, f32::INFINITY, context)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn means_are_weighted_by_length() {
        let pairs = &[[0, 1], [1, 2], [0, 2]];
        let given = Given { pairs, strengths: &[0.125, 1.0, 0.5], lengths: &[1.0, 1.0, 3.0] };
        let merges = average_linkage(4, given, 1.0, &Context::default());
        assert_eq!(merges, Ok(vec![(0, 0.125), (2, 0.625)]));
    }
}
