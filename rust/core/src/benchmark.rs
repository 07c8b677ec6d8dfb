//! The counts behind the BSDS benchmark (Arbeláez et al. 2011, section 2.3).

mod bitmap;
mod boundaries;
mod disc;
mod matching;
mod regions;
mod thinning;

pub use boundaries::{boundary_counts, match_pixels, thin};
pub use regions::{RegionScores, region_scores};
