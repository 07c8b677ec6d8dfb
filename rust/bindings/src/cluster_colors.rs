//! Bindings of `hierseg_core::cluster_colors`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "cluster_colors")]
pub mod module {}
