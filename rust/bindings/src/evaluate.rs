//! Bindings of `hierseg_core::evaluate`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "evaluate")]
pub mod module {}
