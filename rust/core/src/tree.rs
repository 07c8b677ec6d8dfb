//! Merge trees over the basins of a partition, and choices made on them.

pub mod ancestors;
pub mod contour_map;
pub mod forest;
pub mod graph;
pub mod linkage;
pub mod propagate;
pub mod selection;
pub mod snap;
