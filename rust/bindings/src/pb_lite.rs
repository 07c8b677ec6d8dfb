//! Bindings of `hierseg_core::pb_lite`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "pb_lite")]
pub mod module {}
