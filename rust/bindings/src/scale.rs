//! Bindings of `hierseg_core::scale`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "scale")]
pub mod module {}
