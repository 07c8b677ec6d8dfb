//! The size, shape and outline of each region of a label image.

mod hull;
mod measure;
mod outline;
mod tally;

pub use hull::{HullSizes, Metric, hull_sizes};
pub use measure::{Measures, measure};
pub use outline::{Outlines, trace};
pub use tally::{Spread, Tally, tally};
