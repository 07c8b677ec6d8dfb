//! Bindings of `hierseg_core::regions`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "regions")]
pub mod module {}
