//! The regions of an image or a volume, as the scorers see them.

use super::look::{Looks, looks};
use super::{sections, solids, sums};
use crate::methods::scoring::Lanes;
use crate::tree::linkage::Given;
use crate::{Result, ensure};

/// Room for the sums of a region of either kind.
pub type Sums<T = f64> = [T; solids::N_SUMS + 1];

/// Kernels count on [`Regions::ensure_valid`].
#[derive(Clone, Copy)]
pub struct Regions<'a> {
    /// Their strengths are the mean chances of a boundary. In a volume, lengths are areas.
    pub borders: Given<'a>,
    /// A row of [`sums::basin_sums`] or [`solids::solid_sums`] for each region.
    pub sums: &'a [f64],
    /// Working pixels to a pixel.
    pub scale: f64,
    /// Those along which the network has looked at a volume; none for an image.
    pub axes: &'a [usize],
}

impl Regions<'_> {
    pub fn ensure_valid(&self) -> Result<()> {
        let axes = self.axes;
        ensure!(axes.len() <= 3 && axes.iter().all(|&axis| axis < 3), "a volume has three axes");
        self.borders.ensure_valid(self.count())
    }

    #[inline(always)]
    pub fn n_sums(&self) -> usize {
        if self.axes.is_empty() { sums::N_SUMS } else { solids::N_SUMS }
    }

    pub fn count(&self) -> usize {
        self.sums.len() / self.n_sums()
    }

    #[inline(always)]
    pub fn sums_of(&self, region: usize) -> &[f64] {
        &self.sums[region * self.n_sums()..][..self.n_sums()]
    }

    /// Describes any unions of the regions, given their sums.
    #[inline(always)]
    pub fn looks(&self, sums: &Sums<Lanes<f64>>) -> Looks {
        match self.axes {
            [] => looks(row(sums), self.scale),
            axes => sections::looks(row(sums), axes),
        }
    }

    /// The area of a union as it is seen, and the share of its outline that lies around that.
    #[inline(always)]
    pub fn area_and_share(&self, sums: &[f64]) -> (f64, f64) {
        match self.axes {
            [] => (sums[0], 1.0),
            axes => sections::area_and_share(row(sums), axes),
        }
    }

    /// How far a border reaches, in working pixels.
    #[inline(always)]
    pub fn span(&self, border: usize) -> f64 {
        let length = f64::from(self.borders.lengths[border]);
        self.scale * if self.axes.is_empty() { length } else { length.sqrt() }
    }
}

#[inline(always)]
fn row<T, const N: usize>(sums: &[T]) -> &[T; N] {
    sums.first_chunk().expect("a whole row")
}
