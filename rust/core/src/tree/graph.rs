//! The region graph that is left when basins are grouped.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use crate::base::pairs::{Pair, ensure_pairs, pair_key};
use crate::base::pool::sort;
use crate::base::tasks::offsets;
use crate::{Context, Result, ensure};

/// The borders between groups, each of which pools some of those between basins.
pub struct Pooled<const N: usize> {
    /// The two groups on each, the smaller first. They are sorted.
    pub pairs: Vec<Pair>,
    pub sums: Vec<[f64; N]>,
    /// For each border of basins, the one that it is a part of; -1 inside a group.
    pub pools: Vec<i32>,
}

/// Pools the borders between the same two `groups`, which number each basin's from 0, and adds up
/// the `values` of each.
pub fn pool_borders<const N: usize>(
    groups: &[i32],
    pairs: &[Pair],
    values: impl Fn(usize) -> [f64; N] + Sync,
    context: &Context,
) -> Result<Pooled<N>>
where
    [f64; N]: Default,
{
    ensure_pairs(pairs, groups.len())?;
    let is_group = |&group: &i32| (group as usize) < groups.len();
    ensure!(groups.iter().all(is_group), "groups must be numbered from 0");
    let member = |id: usize| {
        let [a, b] = pairs[id].map(|basin| groups[basin as usize] as u32);
        (a != b).then(|| (pair_key([a, b]), id))
    };
    let add_up = |members: Vec<(u64, usize)>| {
        let pools = members.chunk_by(|a, b| a.0 == b.0).map(|pool| {
            let mut sums = [0.0; N];
            for &(_, id) in pool {
                sums.iter_mut().zip(values(id)).for_each(|(sum, value)| *sum += value);
            }
            ([(pool[0].0 >> 32) as u32, pool[0].0 as u32], sums)
        });
        (Vec::from_iter(pools), members)
    };
    let pieces = sort(pairs.len(), member, |member| member.0, add_up, context)?;
    let (pieces, members): (Vec<_>, Vec<_>) = pieces.into_iter().unzip();
    let pools = context.tabulate(pairs.len(), |_| AtomicI32::new(-1));
    let firsts = offsets(pieces.iter().map(Vec::len));
    context.for_each(members.into_iter().zip(firsts), |(members, first)| {
        for (number, pool) in (first as i32..).zip(members.chunk_by(|a, b| a.0 == b.0)) {
            pool.iter().for_each(|&(_, id)| pools[id].store(number, Relaxed));
        }
    })?;
    Ok(Pooled {
        pairs: context.concat(&pieces, |pool| pool.0)?,
        sums: context.concat(&pieces, |pool| pool.1)?,
        pools: pools.into_iter().map(AtomicI32::into_inner).collect(),
    })
}
