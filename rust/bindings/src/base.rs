//! `hierseg._core.runtime`

pub mod convert;
pub mod runtime;

#[pyo3::pymodule(submodule, name = "runtime")]
pub mod module {
    #[pymodule_export]
    use super::runtime::{set_simd_level, set_thread_count, simd_levels, thread_count};
}
