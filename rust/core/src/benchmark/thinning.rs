//! Guo and Hall's thinning (1989, algorithm A1), as Boolean algebra on a tile at a time.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::bitmap::{Bitmap, Layout, TILE_ROWS};
use crate::{Context, Result};

/// Peels pixels off alternate sides until no more can go, skipping tiles that have settled.
#[inline(always)]
pub fn thin<S: Simd>(
    simd: S,
    bitmap: &mut Bitmap,
    layout: &Layout,
    context: &Context,
) -> Result<()> {
    let Layout { stride, margin, .. } = *layout;
    let n_words = bitmap.words.len();
    let mut pending: Vec<_> =
        (margin / TILE_ROWS..(n_words - margin).div_ceil(TILE_ROWS)).collect();
    // The passes that each tile is still due: one from each side after any change nearby.
    let mut due = vec![0_u8; n_words.div_ceil(TILE_ROWS)];
    pending.iter().for_each(|&tile| due[tile] = 2);
    let mut changes = Vec::new();
    let mut turned = false;
    while !pending.is_empty() {
        context.check()?;
        for &tile in &pending {
            let (first, before) = (tile * TILE_ROWS, bitmap.load(simd, tile * TILE_ROWS));
            if before.simd_eq(0).all_true() {
                due[tile] = 0;
                continue;
            }
            due[tile] -= 1;
            let after = before & !removable(simd, bitmap, first, stride, turned);
            if after.simd_eq(before).any_false() {
                changes.push((first, after));
            }
        }
        pending.retain(|&tile| due[tile] > 0);
        for (first, after) in changes.drain(..) {
            after.store_slice(&mut bitmap.words[first..first + TILE_ROWS]);
            for top in [first - stride, first, first + stride] {
                let nearby = (top - 1) / TILE_ROWS..top / TILE_ROWS + 2;
                pending.extend(nearby.filter(|&tile| std::mem::replace(&mut due[tile], 2) == 0));
            }
        }
        turned = !turned;
    }
    Ok(())
}

/// Where a pass removes the pixels of a tile. Every other pass is `turned` by half a circle.
#[inline(always)]
fn removable<S: Simd>(
    simd: S,
    bitmap: &Bitmap,
    first: usize,
    stride: usize,
    turned: bool,
) -> u32x16<S> {
    let [nw, n, ne] = shifted(simd, bitmap, first - 1, stride);
    let [w, _, e] = shifted(simd, bitmap, first, stride);
    let [sw, s, se] = shifted(simd, bitmap, first + 1, stride);

    let arcs = Tally::of([!e & (ne | n), !n & (nw | w), !w & (sw | s), !s & (se | e)]);
    let pairs = Tally::of([e | ne, n | nw, w | sw, s | se]);
    let other_pairs = Tally::of([ne | n, nw | w, sw | s, se | e]);
    let keeps_connection = arcs.any & !arcs.several;
    let is_no_tip = pairs.several & other_pairs.several;
    let is_exposed = !(pairs.all & other_pairs.all);
    let is_sheltered = if turned { (sw | s | !nw) & w } else { (ne | n | !se) & e };
    keeps_connection & is_no_tip & is_exposed & !is_sheltered
}

/// The western neighbours of a tile's pixels, the pixels, and their eastern neighbours.
#[inline(always)]
fn shifted<S: Simd>(simd: S, bitmap: &Bitmap, first: usize, stride: usize) -> [u32x16<S>; 3] {
    let here = bitmap.load(simd, first);
    let (west, east) = (bitmap.load(simd, first - stride), bitmap.load(simd, first + stride));
    [here << 1 | west >> 31, here, here >> 1 | east << 31]
}

/// For each pixel, how many of four tiles have it set.
struct Tally<S: Simd> {
    any: u32x16<S>,
    several: u32x16<S>,
    all: u32x16<S>,
}

impl<S: Simd> Tally<S> {
    #[inline(always)]
    fn of([a, b, c, d]: [u32x16<S>; 4]) -> Self {
        Self { any: a | b | c | d, several: a & b | c & d | (a | b) & (c | d), all: a & b & c & d }
    }
}
