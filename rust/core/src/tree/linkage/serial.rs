//! The [`super::rounds`] of a graph that is too small to share among threads.
//!
//! Whether a border merges or stays cannot be predicted, so each pass writes every border and only
//! counts those that it keeps.

use std::hint::select_unpredictable;

use super::twins::pool_twins;
use super::{Border, Given, Merge};

/// A merge in the queue costs as much as so many visits of a border here.
const VISITS_PER_MERGE: usize = 32;

/// Merges while rounds pay, and leaves the `borders` that still matter.
pub(super) fn merge(
    n_regions: usize,
    borders: &mut Vec<Border>,
    given: Given,
    ceiling: f32,
) -> Vec<Merge> {
    let (mut weakest, mut names) = (vec![0; n_regions], Vec::from_iter(0..n_regions as u32));
    let (mut merges, mut n_merges) = (vec![(0, 0.0); borders.len()], 0);
    let mut pays = true;
    loop {
        pool_twins(borders, |region| names[region as usize], given);
        if !pays || borders.is_empty() {
            merges.truncate(n_merges);
            return merges;
        }
        for border in &*borders {
            border.regions.iter().for_each(|&region| weakest[region as usize] = u64::MAX);
        }
        for border in &*borders {
            for region in border.regions {
                let least = &mut weakest[region as usize];
                *least = border.rank(border.weakest).min(*least);
            }
        }
        let (before, mut n_kept) = (n_merges, 0);
        for index in 0..borders.len() {
            let border = borders[index];
            let [a, b] = border.regions.map(|region| weakest[region as usize]);
            let matters = f32::from_bits((a.max(b) >> 32) as u32) <= ceiling;
            let name = &mut names[border.regions[1] as usize];
            *name = select_unpredictable(matters & (a == b), border.regions[0], *name);
            (merges[n_merges], borders[n_kept]) = (border.merge(), border);
            n_merges += usize::from(matters & (a == b));
            n_kept += usize::from(matters & (a != b));
        }
        pays = (n_merges - before) * VISITS_PER_MERGE > n_kept;
        borders.truncate(n_kept);
    }
}
