//! Segmentation by weighted aggregation (Sharon, Brandt and Basri 2000 and 2001).
//!
//! The graph of pixels is coarsened again and again. Some nodes become seeds, an interpolation
//! matrix `P` shares the others among them, and the seeds' couplings are `P' W P`, weakened where
//! the aggregates differ in colour or texture. Each level is a fixed share of the one below, so
//! the time is linear in the pixels.

mod level;
mod sparse;

use ndarray::{ArrayView2, ArrayView3};

pub use self::level::{Aggregate, Level, MAX_CHANNELS};
pub use self::sparse::Sparse;
use self::sparse::{RowSum, keep_strongest};
use crate::base::grid::ensure_indexable;
use crate::{Context, Result, ensure};

/// Sharpening keeps this many memberships a node, and none below this share of the largest.
const MAX_MEMBERSHIPS: usize = 3;
const MEMBERSHIP_SHARE: f32 = 0.15;

/// The fields are described in `hierseg.methods.swa.Settings`.
pub struct Settings {
    pub pixel_contrast: f32,
    pub mean_contrast: f32,
    pub texture_contrast: f32,
    pub seed_share: f32,
    pub max_parents: usize,
    pub parent_share: f32,
    pub negligible: f32,
    pub leaf_level: usize,
    pub top_level: usize,
}

impl Settings {
    fn check(&self) -> Result<()> {
        let contrasts = [self.pixel_contrast, self.mean_contrast, self.texture_contrast];
        ensure!(contrasts.iter().all(|c| (0.0..=1e3).contains(c)), "contrasts must be 0 to 1000");
        let shares = [self.seed_share, self.parent_share];
        ensure!(shares.iter().all(|s| (0.01..=0.5).contains(s)), "shares must be 0.01 to 0.5");
        ensure!((0.0..=0.5).contains(&self.negligible), "negligible must be 0 to 0.5");
        ensure!((1..=8).contains(&self.max_parents), "max_parents must be 1 to 8");
        ensure!(self.top_level <= 64, "top_level must be at most 64");
        Ok(())
    }
}

pub struct Pyramid {
    /// From the valid pixels, in scan order, to the top level or the last that shrinks. Below the
    /// leaf level and the last, only the couplings of the pixels are kept.
    pub levels: Vec<Level>,
    /// Matrix `l` has a row for each node of level `l`, and a column for each of level `l + 1`.
    pub interpolations: Vec<Sparse>,
}

impl Pyramid {
    /// Aggregates the `valid` pixels of up to four `(C, H, W)` channels.
    pub fn new(
        channels: ArrayView3<f32>,
        valid: ArrayView2<bool>,
        settings: &Settings,
        context: &Context,
    ) -> Result<Self> {
        settings.check()?;
        ensure_indexable("valid", valid.shape())?;
        ensure!(&channels.shape()[1..] == valid.shape(), "valid must have the channels' shape");
        ensure!(channels.shape()[0] <= MAX_CHANNELS, "at most {MAX_CHANNELS} channels are allowed");
        let is_bounded = channels.fold(true, |bounded, value| bounded & (value.abs() <= 1e6));
        ensure!(is_bounded, "channels must lie within a million of 0");
        let mut levels = vec![Level::of_pixels(channels, valid, settings, context)?];
        let mut interpolations = vec![];
        for depth in 0..settings.top_level {
            let Some((parents, level)) = levels[depth].coarsen(depth, settings, context)? else {
                break;
            };
            interpolations.push(parents);
            levels.push(level);
        }
        Ok(Self { levels, interpolations })
    }

    /// For each node of level `fine`, the aggregate of level `coarse` that it belongs to most.
    ///
    /// Memberships are interpolated down a level at a time, and the faint ones dropped at each.
    pub fn sharpen(&self, coarse: usize, fine: usize, context: &Context) -> Result<Vec<u32>> {
        ensure!(fine <= coarse && coarse < self.levels.len(), "no levels {fine} to {coarse}");
        let n_aggregates = self.levels[coarse].aggregates.len();
        ensure!(n_aggregates > 0 || self.levels.len() == 1, "level {coarse} was not kept");
        let mut memberships =
            Sparse::from_fn(n_aggregates, context, |own, row| row.push((own as u32, 1.0)))?;
        for parents in self.interpolations[fine..coarse].iter().rev() {
            memberships = Sparse::build(
                parents.n_rows(),
                context,
                || RowSum::new(n_aggregates),
                |sum, node, row| {
                    if let &[(parent, _)] = parents.row(node) {
                        return row.extend_from_slice(memberships.row(parent as usize));
                    }
                    for &(parent, share) in parents.row(node) {
                        sum.add(share, memberships.row(parent as usize));
                    }
                    let start = row.len();
                    row.extend(sum.drain());
                    keep_strongest(row, start, MAX_MEMBERSHIPS, MEMBERSHIP_SHARE);
                },
            )?;
        }
        Ok(memberships.rows().map(|row| row[0].0).collect())
    }

    /// The couplings of the pixels, added up between and within their `regions`.
    pub fn pool_pixels(&self, regions: &[u32], context: &Context) -> Result<Sparse> {
        let pixels = &self.levels[0].couplings;
        ensure!(regions.len() == pixels.n_rows(), "each valid pixel needs a region");
        let n_regions = regions.iter().max().map_or(0, |&last| last as usize + 1);
        ensure!(n_regions <= regions.len(), "there are more regions than pixels");
        let owners =
            Sparse::from_fn(regions.len(), context, |pixel, row| row.push((regions[pixel], 1.0)))?;
        let members = owners.transposed(n_regions);
        Sparse::build(
            n_regions,
            context,
            || RowSum::new(n_regions),
            |sum, region, row| {
                sum.add_product(members.row(region), pixels, &owners);
                row.extend(sum.drain());
            },
        )
    }
}
