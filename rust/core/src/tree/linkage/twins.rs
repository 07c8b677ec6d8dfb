//! Pools the borders that have come to part the same two regions.

use super::{Border, Given};
use crate::base::pairs::pair_key;

/// Gives each region of the `borders` its new `name`, and keeps one border for each pair.
#[inline]
pub(super) fn pool_twins(borders: &mut Vec<Border>, name: impl Fn(u32) -> u32, given: Given) {
    const FREE: u32 = u32::MAX;
    // An open hash table of the places of the borders that stay. Few of its cells are taken.
    let size = (4 * borders.len()).next_power_of_two();
    let (mut places, mut count) = (vec![FREE; size], 0);
    for index in 0..borders.len() {
        let [a, b] = borders[index].regions.map(&name);
        let border = Border { regions: [a.min(b), a.max(b)], ..borders[index] };
        let mut cell = (pair_key([a, b]).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
        loop {
            let place = &mut places[cell & (size - 1)];
            if *place == FREE {
                (*place, borders[count]) = (count as u32, border);
                count += 1;
                break;
            } else if borders[*place as usize].regions == border.regions {
                borders[*place as usize].absorb(&border, given);
                break;
            }
            cell += 1;
        }
    }
    borders.truncate(count);
}
