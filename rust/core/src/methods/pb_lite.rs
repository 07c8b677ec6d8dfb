//! The two sequential steps of pb-lite: error diffusion, and Canny's hysteresis.

mod dither;
mod hysteresis;

pub use dither::dither;
pub use hysteresis::hysteresis_levels;
