//! `hierseg._core.runtime`

pub mod convert;
pub mod runtime;

#[pyo3::pymodule(submodule, name = "runtime")]
pub mod module {
    #[pymodule_export]
    use super::runtime::{
        set_grain, set_simd_level, set_thread_count, set_timing, simd_levels, slack, thread_count,
    };
}
