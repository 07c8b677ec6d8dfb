//! Bindings of `hierseg_core::snap`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "snap")]
pub mod module {}
