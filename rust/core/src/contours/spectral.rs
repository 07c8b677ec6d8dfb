//! The two ends of the spectral step. The eigenproblem between them is solved by SciPy.

mod affinity;
mod gradient;

pub use affinity::{SparseRows, affinity};
pub use gradient::add_spectral_gradient;
