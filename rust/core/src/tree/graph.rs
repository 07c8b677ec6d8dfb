//! The region graph that is left when basins are grouped.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::dispatch;

use crate::base::pairs::{Pair, ensure_pairs, pair_key};
use crate::base::pool::sort;
use crate::base::tasks::offsets;
use crate::tree::linkage::Given;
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
    let add_pools = |members: Vec<(u64, usize)>| {
        let pools = members.chunk_by(|a, b| a.0 == b.0).map(|pool| {
            let mut sums = [0.0; N];
            for &(_, id) in pool {
                sums.iter_mut().zip(values(id)).for_each(|(sum, value)| *sum += value);
            }
            ([(pool[0].0 >> 32) as u32, pool[0].0 as u32], sums)
        });
        (Vec::from_iter(pools), members)
    };
    let pieces = sort(pairs.len(), member, |member| member.0, add_pools, context)?;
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

/// [`Pooled`] borders with their mean strengths and their lengths.
pub struct Contracted {
    pub pairs: Vec<Pair>,
    pub strengths: Vec<f32>,
    pub lengths: Vec<f32>,
    pub pools: Vec<i32>,
}

impl Contracted {
    pub fn given(&self) -> Given<'_> {
        Given { pairs: &self.pairs, strengths: &self.strengths, lengths: &self.lengths }
    }
}

/// The borders between the `groups`, given valid ones between the basins.
pub fn contract(groups: &[i32], given: Given, context: &Context) -> Result<Contracted> {
    let Given { pairs, strengths, lengths } = given;
    let along = |id: usize| [1.0, strengths[id]].map(|value| f64::from(value * lengths[id]));
    let Pooled { pairs, sums, pools } = pool_borders(groups, pairs, along, context)?;
    let strengths = context.tabulate(sums.len(), |id| (sums[id][1] / sums[id][0]) as f32);
    let lengths = context.tabulate(sums.len(), |id| sums[id][0] as f32);
    Ok(Contracted { pairs, strengths, lengths, pools })
}

/// Row-major totals of a `shape`. In order, `add` gets each index of `rows` with the row named there.
pub fn add_up(
    [n_rows, width]: [usize; 2],
    rows: &[u32],
    add: impl Fn(&mut [f64], usize) + Sync,
    context: &Context,
) -> Result<Vec<f64>> {
    // Each task owns some rows and reads all the names, so more would only add work.
    const MAX_TASKS: usize = 16;
    let n_tasks = (rows.len() * width / (4 * context.grain)).clamp(1, MAX_TASKS);
    let (mut totals, step) = (context.filled(n_rows * width, 0.0), n_rows.div_ceil(n_tasks).max(1));
    context.for_each(totals.chunks_mut(step * width).zip((0..).step_by(step)), |(own, first)| {
        dispatch!(context.level, _ => for (block, rows) in rows.chunks(32).enumerate() {
            // Testing many at once spares a branch on each, which would often be mispredicted.
            let mut bits = 0_u32;
            for (bit, row) in rows.iter().enumerate() {
                bits |= u32::from(row.wrapping_sub(first) < step as u32) << bit;
            }
            while bits != 0 {
                let bit = bits.trailing_zeros() as usize;
                add(&mut own[(rows[bit] - first) as usize * width..][..width], 32 * block + bit);
                bits &= bits - 1;
            }
        });
    })?;
    Ok(totals)
}

/// For each region, the sums of the `values` of its borders.
pub fn outline_sums<const N: usize>(
    n_regions: usize,
    pairs: &[Pair],
    values: impl Fn(usize) -> [f64; N] + Sync,
    context: &Context,
) -> Result<Vec<[f64; N]>> {
    let add = |sums: &mut [f64], side: usize| {
        sums.iter_mut().zip(values(side / 2)).for_each(|(sum, value)| *sum += value);
    };
    let sums = add_up([n_regions, N], pairs.as_flattened(), add, context)?;
    Ok(context.tabulate(n_regions, |region| sums.as_chunks().0[region]))
}
