//! A narrow-band level set, driven by a force that depends on each pixel's histogram cell.
//!
//! The caller turns the histogram of the inside into a table of forces; [`LevelSet::advance`]
//! moves the contour by it, and updates that histogram from the pixels that changed sides.

mod plane;
mod stencils;

use ndarray::{Array2, ArrayView2};

use self::plane::{LANES, Lanes, Plane, Span};
use self::stencils::{BAND, REACH};
use crate::base::grid::{ensure_indexable, row_major};
use crate::methods::cluster_colors::count_cells;
use crate::{Context, Result, ensure};

/// What a pixel of a span knows of its side, one bit a lane.
#[derive(Clone, Copy, Default)]
struct Sides {
    inside: u16,
    inside_at_checkpoint: u16,
}

/// A contour, as the zero level of a function `phi` that is negative inside.
pub struct LevelSet {
    phi: Plane,
    force: Plane,
    /// Each pixel's histogram cell, in row-major order; 0 is masked out.
    cells: Vec<i32>,
    /// The spans near the contour, in scan order. Elsewhere `|phi|` is [`BAND`].
    band: Vec<Span>,
    in_band: Vec<bool>,
    sides: Vec<Sides>,
    inside_counts: Vec<i32>,
    length: usize,
    drift: usize,
}

impl LevelSet {
    /// Starts from the outline of `inside`, over pixels with `cells` from 0 to `n_cells`.
    pub fn new(
        inside: ArrayView2<bool>,
        cells: ArrayView2<i32>,
        n_cells: usize,
        context: &Context,
    ) -> Result<Self> {
        ensure!(inside.dim() == cells.dim(), "inside must have the shape of cells");
        let (height, width) = cells.dim();
        ensure_indexable("the padded image", &[height, width.next_multiple_of(LANES)])?;
        let mut inside_counts = count_cells(cells, n_cells)?;
        inside_counts.fill(0);
        let inside = row_major(inside);
        let phi = Plane::new(height, width, inside.iter().map(|&is| if is { -BAND } else { BAND }));
        let band: Vec<_> = phi.spans().collect();
        let mut level_set = Self {
            force: Plane::new(height, width, std::iter::empty()),
            cells: row_major(cells).into_owned(),
            in_band: vec![false; band.len()],
            sides: vec![Sides::default(); band.len()],
            phi,
            band,
            inside_counts,
            length: 0,
            drift: 0,
        };
        level_set.record_crossings();
        level_set.checkpoint();
        level_set.redistance(context)?;
        Ok(level_set)
    }

    /// Takes `n_steps` of `dphi/dt = delta(phi) (smoothness * curvature - force)`, and then
    /// makes `phi` a signed distance again.
    ///
    /// `forces` has an entry for each cell; a positive one pulls its pixels inside. They are
    /// averaged over the image by `n_blurs` passes of a 3 x 3 binomial filter.
    pub fn advance(
        &mut self,
        forces: &[f32],
        smoothness: f32,
        n_blurs: usize,
        n_steps: usize,
        context: &Context,
    ) -> Result<()> {
        ensure!(forces.len() == self.inside_counts.len(), "forces needs an entry for each cell");
        ensure!(forces.iter().all(|force| force.is_finite()), "forces must be finite");
        ensure!((0.0..=1e6).contains(&smoothness), "smoothness must be from 0 to 1e6");
        for &span in &self.band {
            let mut lanes = [0.0; LANES];
            let cells = &self.cells[self.phi.pixels(span)];
            lanes.iter_mut().zip(cells).for_each(|(lane, &cell)| *lane = forces[cell as usize]);
            self.force.write(span, &lanes);
        }
        for _ in 0..n_blurs {
            self.force.update(
                &self.band,
                context,
                #[inline(always)]
                |_, window| stencils::blur(window),
            )?;
        }
        for _ in 0..n_steps {
            self.phi.update(
                &self.band,
                context,
                #[inline(always)]
                |span, window| stencils::evolve(window, self.force.lanes(span), smoothness),
            )?;
        }
        self.record_crossings();
        self.redistance(context)
    }

    /// Returns how many valid pixels are on another side than at the last call.
    pub fn checkpoint(&mut self) -> usize {
        self.sides.iter_mut().for_each(|sides| sides.inside_at_checkpoint = sides.inside);
        std::mem::take(&mut self.drift)
    }

    /// How many pixels of each cell are inside.
    pub fn inside_counts(&self) -> &[i32] {
        &self.inside_counts
    }

    /// How many inside pixels touch an outside one.
    pub fn length(&self) -> usize {
        self.length
    }

    /// The signed distance to the contour, up to [`BAND`].
    pub fn phi(&self) -> Array2<f32> {
        self.phi.to_array()
    }

    /// Moves the pixels that changed sides into or out of the histogram.
    fn record_crossings(&mut self) {
        for &span in &self.band {
            let cells = &self.cells[self.phi.pixels(span)];
            let inside = lanes_where(self.phi.lanes(span), cells.len(), |phi| phi < 0.0);
            let sides = &mut self.sides[self.phi.index(span)];
            let mut crossed = inside ^ std::mem::replace(&mut sides.inside, inside);
            while crossed != 0 {
                let lane = crossed.trailing_zeros() as usize;
                crossed &= crossed - 1;
                self.inside_counts[cells[lane] as usize] +=
                    if inside >> lane & 1 == 1 { 1 } else { -1 };
                if cells[lane] != 0 {
                    let is_back = (inside ^ sides.inside_at_checkpoint) >> lane & 1 == 0;
                    self.drift = if is_back { self.drift - 1 } else { self.drift + 1 };
                }
            }
        }
    }

    /// Restores `|grad phi| = 1` without changing a sign, and centres the band on the contour.
    fn redistance(&mut self, context: &Context) -> Result<()> {
        self.phi.update(
            &self.band,
            context,
            #[inline(always)]
            |_, window| stencils::seed_distances(window),
        )?;
        self.rebuild_band();
        for _ in 1..REACH {
            self.phi.update(
                &self.band,
                context,
                #[inline(always)]
                |_, window| stencils::spread_distances(window),
            )?;
        }
        Ok(())
    }

    /// Collects the spans within [`REACH`] pixels of a seeded distance.
    fn rebuild_band(&mut self) {
        self.length = 0;
        for span in std::mem::take(&mut self.band) {
            let count = self.phi.pixels(span).len();
            let seeds = lanes_where(self.phi.lanes(span), count, |phi| phi.abs() < BAND);
            if seeds == 0 {
                continue;
            }
            self.length += (seeds & self.sides[self.phi.index(span)].inside).count_ones() as usize;
            let lanes = [seeds.trailing_zeros() as usize, seeds.ilog2() as usize];
            for near in self.phi.spans_near(span, lanes, REACH) {
                if !std::mem::replace(&mut self.in_band[self.phi.index(near)], true) {
                    self.band.push(near);
                }
            }
        }
        self.band.sort_unstable();
        self.band.iter().for_each(|&span| self.in_band[self.phi.index(span)] = false);
    }
}

/// One bit for each of the first `count` lanes, set where the condition holds.
#[inline(always)]
fn lanes_where(lanes: &Lanes, count: usize, holds: impl Fn(f32) -> bool) -> u16 {
    let mut bits = 0_u32;
    for (lane, &value) in lanes.iter().enumerate() {
        bits |= if holds(value) { 1 << lane } else { 0 };
    }
    (bits & ((1 << count) - 1)) as u16
}
