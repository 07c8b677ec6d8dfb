//! Top-down segmentation by class fragments (Borenstein and Ullman 2002).
//!
//! Images are compared as grids of *cells*, each a histogram of edge directions. A fragment is a
//! square window of cells, with the figure-ground mask of the pixels under it.

mod cells;
mod cover;
mod matching;
mod paint;

pub use cells::{N_DIRECTIONS, edge_cells};
pub use cover::{Placement, choose_cover};
pub use matching::{Matches, best_matches, vote};
pub use paint::paint;

/// The side of a cell, in pixels.
pub const CELL: usize = 4;
/// The side of a fragment, in cells.
pub const WINDOW: usize = 8;
/// The side of a fragment, in pixels.
const SIDE: usize = CELL * WINDOW;
