//! `hierseg._core.image`

pub mod bands;
mod color;
mod filters;
pub mod network;
mod reshape;

#[pyo3::pymodule(submodule, name = "image")]
pub mod module {
    #[pymodule_export]
    use super::bands::{
        copy, cover, extremes, lanczos, octave_contrasts, pick, scale, shift, sigmoid,
    };
    #[pymodule_export]
    use super::color::lab;
    #[pymodule_export]
    use super::filters::separable;
    #[pymodule_export]
    use super::network::Network;
    #[pymodule_export]
    use super::reshape::{add_windows, mirrored, resize, resize_box, zeros};
}
