//! Guo and Hall's thinning (1989, algorithm A1), as Boolean algebra on 256 pixels at a time.

use super::bitmap::{Bitmap, Layout};
use crate::{Context, Result};

/// The words that are examined together, and skipped together once their surroundings settle.
const BLOCK: usize = 4;

/// Peels pixels off alternate sides until no more can go.
#[inline(always)]
pub fn thin(bitmap: &mut Bitmap, layout: &Layout, context: &Context) -> Result<()> {
    let Layout { stride, margin, .. } = *layout;
    let words = &mut bitmap.words;
    let mut pending: Vec<_> = (margin / BLOCK..(words.len() - margin).div_ceil(BLOCK)).collect();
    // The passes that each block is still due: one from each side after any change nearby.
    let mut due = vec![0_u8; words.len().div_ceil(BLOCK)];
    pending.iter().for_each(|&block| due[block] = 2);
    let mut removals = Vec::new();
    let mut turned = false;
    while !pending.is_empty() {
        context.check()?;
        let mut n_kept = 0;
        for index in 0..pending.len() {
            let block = pending[index];
            if words[block * BLOCK..][..BLOCK] == [0; BLOCK] {
                due[block] = 0;
                continue;
            }
            let removed = removable(words, block * BLOCK, layout, turned);
            if removed != [0; BLOCK] {
                removals.push((block * BLOCK, removed));
            }
            due[block] -= 1;
            pending[n_kept] = block;
            n_kept += usize::from(due[block] > 0);
        }
        pending.truncate(n_kept);
        for (first, removed) in removals.drain(..) {
            for (word, removed) in words[first..][..BLOCK].iter_mut().zip(removed) {
                *word &= !removed;
            }
            for row in [first - stride, first, first + stride] {
                for block in (row - 1) / BLOCK..(row + BLOCK) / BLOCK + 1 {
                    if std::mem::replace(&mut due[block], 2) == 0 {
                        pending.push(block);
                    }
                }
            }
        }
        turned = !turned;
    }
    Ok(())
}

/// The pixels of one block that a pass removes. Every other pass is `turned` by half a circle.
#[inline(always)]
fn removable(words: &[u64], first: usize, layout: &Layout, turned: bool) -> [u64; BLOCK] {
    let Layout { stride, transposed, .. } = *layout;
    let row = |first: usize| &words[first - 1..][..BLOCK + 2];
    let (above, here, below) = (row(first - stride), row(first), row(first + stride));
    let mut removed = [0; BLOCK];
    for lane in 0..BLOCK {
        let west = |row: &[u64]| row[lane + 1] << 1 | row[lane] >> 63;
        let east = |row: &[u64]| row[lane + 1] >> 1 | row[lane + 2] << 63;
        let (nw, n, ne) = (west(above), above[lane + 1], east(above));
        let (w, e) = (west(here), east(here));
        let (sw, s, se) = (west(below), below[lane + 1], east(below));

        let arcs = tally([!e & (ne | n), !n & (nw | w), !w & (sw | s), !s & (se | e)]);
        let pairs = tally([e | ne, n | nw, w | sw, s | se]);
        let other_pairs = tally([ne | n, nw | w, sw | s, se | e]);
        let keeps_connection = arcs.any & !arcs.several;
        let is_no_tip = pairs.several & other_pairs.several;
        let is_exposed = !(pairs.all & other_pairs.all);
        let is_sheltered = match (transposed, turned) {
            (false, false) => (ne | n | !se) & e,
            (false, true) => (sw | s | !nw) & w,
            (true, false) => (sw | w | !se) & s,
            (true, true) => (ne | e | !nw) & n,
        };
        removed[lane] = here[lane + 1] & keeps_connection & is_no_tip & is_exposed & !is_sheltered;
    }
    removed
}

/// For each bit, how many of four words have it set.
struct Tally {
    any: u64,
    several: u64,
    all: u64,
}

#[inline(always)]
fn tally([a, b, c, d]: [u64; 4]) -> Tally {
    Tally { any: a | b | c | d, several: a & b | c & d | (a | b) & (c | d), all: a & b & c & d }
}
