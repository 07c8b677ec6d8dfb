//! `hierseg._core.image`

mod bands;
mod filters;
mod network;

#[pyo3::pymodule(submodule, name = "image")]
pub mod module {
    #[pymodule_export]
    use super::bands::{extremes, lanczos, octave_contrasts, scale};
    #[pymodule_export]
    use super::filters::separable;
    #[pymodule_export]
    use super::network::Network;
}
