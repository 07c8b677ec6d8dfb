//! Bindings of `hierseg_core::propagate`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "propagate")]
pub mod module {}
