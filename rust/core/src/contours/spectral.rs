//! The loops of the spectral step. Python steers the eigen-solve, and does its dense algebra.

mod affinity;
mod chebyshev;
mod gradient;
mod sparse;

pub use affinity::{Curve, affinity};
pub use chebyshev::low_pass;
pub use gradient::add_spectral_gradient;
pub use sparse::SparseRows;
