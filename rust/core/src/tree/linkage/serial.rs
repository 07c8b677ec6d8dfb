//! The [`super::rounds`] of a graph that is too small to share among threads.
//!
//! Whether a border merges or stays cannot be predicted, so each pass writes every border and only
//! counts those that it keeps.

use std::hint::select_unpredictable;

use super::{Border, Given, Merge};
use crate::base::pairs::pair_key;

/// A merge in the queue costs as much as so many visits of a border here.
const VISITS_PER_MERGE: usize = 32;

/// Merges while rounds pay, and leaves the `borders` that still matter. They must be under 2^16.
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
        regroup(borders, &names, given);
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

/// Gives the borders their regions' new `names`, and pools those between the same two.
fn regroup(borders: &mut Vec<Border>, names: &[u32], given: Given) {
    const FREE: u16 = u16::MAX;
    // An open hash table of the places of the borders that stay. Few of its cells are taken.
    let size = (8 * borders.len()).next_power_of_two();
    let (mut places, mut count) = (vec![FREE; size], 0);
    for index in 0..borders.len() {
        let [a, b] = borders[index].regions.map(|region| names[region as usize]);
        let border = Border { regions: [a.min(b), a.max(b)], ..borders[index] };
        let mut cell = (pair_key([a, b]).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize;
        loop {
            let place = &mut places[cell & (size - 1)];
            if *place == FREE {
                (*place, borders[count]) = (count as u16, border);
                count += 1;
                break;
            } else if borders[usize::from(*place)].regions == border.regions {
                borders[usize::from(*place)].absorb(&border, given);
                break;
            }
            cell += 1;
        }
    }
    borders.truncate(count);
}
