//! Bindings of `hierseg_core::swa`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "swa")]
pub mod module {}
