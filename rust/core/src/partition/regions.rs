//! The size, shape and outline of each region of a label image.

mod measure;
mod outline;

pub use measure::{Measures, areas, measure};
pub use outline::{Outlines, trace};
