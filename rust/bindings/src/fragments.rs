//! Bindings of `hierseg_core::fragments`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "fragments")]
pub mod module {}
