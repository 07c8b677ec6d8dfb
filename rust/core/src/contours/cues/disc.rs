//! The chi-squared distance between the histograms of two halves of a disc
//! (Arbeláez et al. 2011, section 3.1).
//!
//! Pixels fill the vector lanes, each with the 16-bit votes of two bins. The disc is summed once,
//! in opposite slices; turning the dividing line then moves one slice from each half to the other.
//! The two halves always add up to the disc, so one reciprocal serves every orientation.

use std::f64::consts::PI;

use fearless_simd::prelude::*;

use crate::base::stencil::load;
use crate::{Result, ensure};

pub const MAX_ORIENTATIONS: usize = 32;
const MAX_RADIUS: f32 = 128.0;

/// Columns that [`Disc::add_bins`] handles in a call.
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

/// Where two opposite pixels lie in a padded tile, from the corner of the centre's margin.
/// These count 16-bit values, two a cell.
type Opposites = [u32; 2];

/// The pixels within a radius of the centre, which itself is left out.
pub struct Disc {
    split: Split,
    margin: usize,
    /// For lines, the pixels on line 0, between lines 0 and 1, on line 1...
    /// For a ring, the inner and the outer of those.
    slices: Vec<Vec<Opposites>>,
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
                let offset =
                    |sign: isize| 2 * ((reach + sign * y) * stride + reach + sign * x) as u32;
                disc.slices[slice].push([1, -1].map(offset));
            }
        }
        Ok(disc)
    }

    pub fn n_outputs(&self) -> usize {
        self.slices.len() / 2
    }

    pub fn n_cells(&self) -> usize {
        2 * self.slices.iter().map(Vec::len).sum::<usize>()
    }

    /// The cells that a tile needs on each side.
    pub fn margin(&self) -> usize {
        self.margin
    }

    /// The row length of a padded tile.
    pub fn stride(&self) -> usize {
        TILE_WIDTH + 2 * self.margin
    }

    /// Adds two bins' share of the distances in row `y` of a tile, given its padded `votes`.
    /// Those of a whole disc must fit in 16 bits, and the distances are multiplied by them.
    #[inline(always)]
    pub fn add_bins<S: Simd>(
        &self,
        simd: S,
        votes: &[[u16; 2]],
        y: usize,
        n_columns: usize,
        distances: &mut [[f32; TILE_WIDTH]],
        scratch: &mut [[S::u16s; V]; MAX_ORIENTATIONS],
    ) {
        for x in (0..n_columns).step_by(V * S::f32s::LEN) {
            let votes = votes[y * self.stride() + x..].as_flattened();
            match self.split {
                Split::Lines(_) => self.add_lines(simd, votes, x, distances, scratch),
                Split::Ring => self.add_ring(simd, votes, &mut distances[0][x..]),
            }
        }
    }

    #[inline(always)]
    fn add_lines<S: Simd>(
        &self,
        simd: S,
        votes: &[u16],
        x: usize,
        distances: &mut [[f32; TILE_WIDTH]],
        turns: &mut [[S::u16s; V]; MAX_ORIENTATIONS],
    ) {
        let mut halves = Halves::new(simd);
        // Turning to a line moves the slices before it across, and that on it half-way.
        for ([on_line, beyond], turn) in self.slices.as_chunks().0.iter().zip(turns.iter_mut()) {
            let before = halves.surplus();
            halves.add(simd, votes, on_line);
            let after = halves.surplus();
            for v in 0..V {
                turn[v] = before[v] + after[v];
            }
            halves.add(simd, votes, beyond);
        }
        let (surplus, totals) = (halves.surplus(), halves.totals());
        let mut weights = totals;
        for v in 0..V {
            weights[v] = [(totals[v][0] + EMPTY).recip(), (totals[v][1] + EMPTY).recip()];
        }
        for (distances, turn) in distances.iter_mut().zip(turns.iter()) {
            let mut sums: [_; V] = load(simd, &distances[x..]);
            for v in 0..V {
                let both: S::i32s = (surplus[v] - turn[v]).bitcast();
                let [low, high]: [S::f32s; 2] = [(both << 16).to_float(), (both >> 16).to_float()];
                sums[v] = (low * low).mul_add(weights[v][0] * 0.5_f32.powi(32), sums[v]);
                sums[v] = (high * high).mul_add(weights[v][1], sums[v]);
            }
            store::<S>(sums, &mut distances[x..]);
        }
    }

    #[inline(always)]
    fn add_ring<S: Simd>(&self, simd: S, votes: &[u16], distances: &mut [f32]) {
        let (mut inner, mut outer) = (Halves::new(simd), Halves::new(simd));
        inner.add(simd, votes, &self.slices[0]);
        outer.add(simd, votes, &self.slices[1]);
        let (inner, outer) = (inner.totals(), outer.totals());
        let gains = [0, 1].map(|part| self.n_cells() as f32 / (4 * self.slices[part].len()) as f32);
        let mut sums: [_; V] = load(simd, distances);
        for v in 0..V {
            for bin in 0..2 {
                let (g, h) = (inner[v][bin] * gains[0], outer[v][bin] * gains[1]);
                sums[v] += (g - h) * (g - h) / (g + h + EMPTY);
            }
        }
        store::<S>(sums, distances);
    }
}

/// Turns the 0/0 of an empty bin into 0.
const EMPTY: f32 = 1e-12;

/// The votes in some slices of the disc, and in the opposite ones.
struct Halves<S: Simd> {
    ahead: [S::u16s; V],
    behind: [S::u16s; V],
}

impl<S: Simd> Halves<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zeros = [S::u16s::splat(simd, 0); V];
        Self { ahead: zeros, behind: zeros }
    }

    #[inline(always)]
    fn add(&mut self, simd: S, votes: &[u16], slice: &[Opposites]) {
        let lanes = S::u16s::LEN;
        for &[there, opposite] in slice {
            let there = &votes[there as usize..there as usize + V * lanes];
            let opposite = &votes[opposite as usize..opposite as usize + V * lanes];
            for v in 0..V {
                self.ahead[v] += S::u16s::from_slice(simd, &there[v * lanes..][..lanes]);
                self.behind[v] += S::u16s::from_slice(simd, &opposite[v * lanes..][..lanes]);
            }
        }
    }

    /// Signed, in two's complement.
    #[inline(always)]
    fn surplus(&self) -> [S::u16s; V] {
        let mut surplus = self.ahead;
        for (surplus, &behind) in surplus.iter_mut().zip(&self.behind) {
            *surplus -= behind;
        }
        surplus
    }

    /// Those of the bin in the low bits, and of that in the high bits.
    #[inline(always)]
    fn totals(&self) -> [[S::f32s; 2]; V] {
        let mut totals = [[self.ahead[0].bitcast(); 2]; V];
        for (v, total) in totals.iter_mut().enumerate() {
            let both: S::i32s = (self.ahead[v] + self.behind[v]).bitcast();
            *total = [(both & 0xffff).to_float(), ((both >> 16) & 0xffff).to_float()];
        }
        totals
    }
}

#[inline(always)]
fn store<S: Simd>(vectors: [S::f32s; V], target: &mut [f32]) {
    let lanes = S::f32s::LEN;
    for (vector, run) in vectors.iter().zip(target[..V * lanes].chunks_exact_mut(lanes)) {
        vector.store_slice(run);
    }
}
