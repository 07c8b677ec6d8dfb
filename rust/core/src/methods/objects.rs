//! The loops over pixels, borders and nodes of the objects model.

pub mod blend;
mod look;
pub mod maps;
pub mod merging;
pub mod nodes;
pub mod rebuild;
pub mod regions;
mod sections;
pub mod solids;
pub mod sums;

/// Shrinks strong contrast by a square root, so that dim objects show beside bright ones.
#[inline(always)]
pub fn compress(contrast: f32) -> f32 {
    const GAIN: f32 = 4.0;
    contrast * (GAIN / (1.0 + GAIN * contrast.abs()).sqrt())
}
