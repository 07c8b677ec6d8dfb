//! The chi-squared distance between the histograms of two halves of a disc
//! (Arbeláez et al. 2011, section 3.1).
//!
//! Each bin is a plane of votes, with pixels in the vector lanes. The disc is summed once, in
//! opposite slices; turning the dividing line then moves one slice from each half to the other.
//! The two halves always add up to the disc, so one reciprocal serves every orientation.

use std::f64::consts::PI;

use fearless_simd::prelude::*;

use crate::base::stencil::load;
use crate::{Result, ensure};

pub const MAX_ORIENTATIONS: usize = 32;
const MAX_RADIUS: f32 = 128.0;

/// Columns that [`Disc::add_bin`] handles in a call.
pub const TILE_WIDTH: usize = 64;

/// Vectors summed side by side.
const V: usize = 4;

/// How a disc is parted in two.
#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    /// By each of this many lines through the centre. A pixel on the line counts half to each side.
    Lines(usize),
    /// Into an inner disc and a ring of equal area, as nearly as the grid allows.
    Ring,
}

/// The pixels within a radius of the centre, which itself is left out.
pub struct Disc {
    split: Split,
    margin: usize,
    /// For lines, one of each two opposite pixels: on line 0, between lines 0 and 1, on line 1...
    /// For a ring, the inner and the outer of those. Offsets are into a padded tile.
    slices: Vec<Vec<isize>>,
}

impl Disc {
    /// For tiles padded by `margin` cells, which is at least the radius.
    pub fn new(radius: f32, split: Split, margin: usize) -> Result<Self> {
        ensure!((1.5..=MAX_RADIUS).contains(&radius), "a radius must be 1.5 to {MAX_RADIUS} cells");
        ensure!(margin as f32 <= MAX_RADIUS, "a radius must be at most {MAX_RADIUS} cells");
        let n_slices = match split {
            Split::Lines(count) => count.saturating_mul(2),
            Split::Ring => 2,
        };
        ensure!(
            (1..=2 * MAX_ORIENTATIONS).contains(&n_slices),
            "there must be 1 to {MAX_ORIENTATIONS} orientations"
        );
        let mut disc = Self { split, margin, slices: vec![vec![]; n_slices] };
        let (reach, stride) = (disc.margin as isize, disc.stride() as isize);
        for (y, x) in (-reach..=reach).flat_map(|y| (0..=reach).map(move |x| (y, x))) {
            let distance = (y * y + x * x) as f32;
            if distance <= radius * radius && (x > 0 || y > 0) {
                let slice = match split {
                    Split::Ring => usize::from(2.0 * distance > radius * radius),
                    Split::Lines(count) => {
                        let turns = (x as f64).atan2(y as f64) / PI * count as f64;
                        ((turns - 1e-9).ceil() + (turns + 1e-9).floor()) as usize
                    }
                };
                disc.slices[slice].push(y * stride + x);
            }
        }
        Ok(disc)
    }

    pub fn n_outputs(&self) -> usize {
        self.slices.len() / 2
    }

    /// The cells that a tile needs on each side.
    pub fn margin(&self) -> usize {
        self.margin
    }

    /// The row length of a padded tile.
    pub fn stride(&self) -> usize {
        TILE_WIDTH + 2 * self.margin
    }

    /// Adds one bin's share of the distances in row `y` of a tile, given its padded `votes`.
    /// A cell's votes must add up to 1 over the bins.
    #[inline(always)]
    pub fn add_bin<S: Simd>(
        &self,
        simd: S,
        votes: &[f32],
        y: usize,
        distances: &mut [[f32; TILE_WIDTH]],
        scratch: &mut [[S::f32s; V]; 2 * MAX_ORIENTATIONS],
    ) {
        for x in (0..TILE_WIDTH).step_by(V * S::f32s::LEN) {
            let centre = (y + self.margin) * self.stride() + self.margin + x;
            match self.split {
                Split::Lines(_) => self.add_lines(simd, votes, centre, x, distances, scratch),
                Split::Ring => self.add_ring(simd, votes, centre, x, &mut distances[0]),
            }
        }
    }

    #[inline(always)]
    fn add_lines<S: Simd>(
        &self,
        simd: S,
        votes: &[f32],
        centre: usize,
        x: usize,
        distances: &mut [[f32; TILE_WIDTH]],
        surpluses: &mut [[S::f32s; V]; 2 * MAX_ORIENTATIONS],
    ) {
        let zero = S::f32s::splat(simd, 0.0);
        let (mut total, mut difference, mut count) = ([zero; V], [zero; V], 0);
        for (slice, surplus) in self.slices.iter().zip(surpluses.iter_mut()) {
            let [ahead, behind] = opposite_sums(simd, votes, centre, slice);
            for v in 0..V {
                surplus[v] = ahead[v] - behind[v];
                difference[v] += surplus[v];
                total[v] += ahead[v] + behind[v];
            }
            count += slice.len();
        }
        let scale = S::f32s::splat(simd, 0.5 / count as f32);
        let mut weight = [zero; V];
        for v in 0..V {
            weight[v] = scale / (total[v] + EMPTY);
        }
        for (distances, [on_line, beyond]) in distances.iter_mut().zip(surpluses.as_chunks().0) {
            let mut shares = [zero; V];
            for v in 0..V {
                let balanced = difference[v] - on_line[v];
                shares[v] = balanced * balanced * weight[v];
                difference[v] = (on_line[v] + beyond[v]).mul_add(-2.0, difference[v]);
            }
            add_to(simd, &mut distances[x..], shares);
        }
    }

    #[inline(always)]
    fn add_ring<S: Simd>(&self, simd: S, votes: &[f32], centre: usize, x: usize, sum: &mut [f32]) {
        let [inner, outer] = [0, 1].map(|part| 0.5 / self.slices[part].len() as f32);
        let inside = opposite_sums(simd, votes, centre, &self.slices[0]);
        let outside = opposite_sums(simd, votes, centre, &self.slices[1]);
        let mut shares = inside[0];
        for v in 0..V {
            let g = (inside[0][v] + inside[1][v]) * inner;
            let h = (outside[0][v] + outside[1][v]) * outer;
            shares[v] = (g - h) * (g - h) * 0.5 / (g + h + EMPTY);
        }
        add_to(simd, &mut sum[x..], shares);
    }
}

/// Turns the 0/0 of an empty bin into 0.
const EMPTY: f32 = 1e-12;

#[inline(always)]
fn opposite_sums<S: Simd>(
    simd: S,
    votes: &[f32],
    centre: usize,
    slice: &[isize],
) -> [[S::f32s; V]; 2] {
    let mut ahead = [S::f32s::splat(simd, 0.0); V];
    let mut behind = ahead;
    for &offset in slice {
        let there: [_; V] = load(simd, &votes[centre.wrapping_add_signed(offset)..]);
        let opposite: [_; V] = load(simd, &votes[centre.wrapping_add_signed(-offset)..]);
        for v in 0..V {
            ahead[v] += there[v];
            behind[v] += opposite[v];
        }
    }
    [ahead, behind]
}

#[inline(always)]
fn add_to<S: Simd>(simd: S, sums: &mut [f32], terms: [S::f32s; V]) {
    let lanes = S::f32s::LEN;
    let before: [_; V] = load(simd, sums);
    for v in 0..V {
        (before[v] + terms[v]).store_slice(&mut sums[v * lanes..][..lanes]);
    }
}
