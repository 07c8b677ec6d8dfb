//! The steps that spread a user's marks over the graph of basins.
//!
//! Marks sort pixels into classes, numbered from 1; 0 is unmarked.

mod density;
mod geodesic;
mod graph;
mod min_cut;
mod seeds;

pub use density::color_density;
pub use geodesic::{Reach, two_nearest};
pub use graph::Graph;
pub use min_cut::min_cut;
pub use seeds::{Seeded, seed_basins};
