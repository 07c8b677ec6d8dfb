//! Bindings of `hierseg_core::active_contour`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "active_contour")]
pub mod module {}
