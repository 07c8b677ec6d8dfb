//! Bindings of `hierseg_core::edges`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "edges")]
pub mod module {}
