//! `hierseg._core.methods`

mod active_contour;
mod chooser;
mod cluster_colors;
mod fragments;
mod learned;
mod objects;
mod pb_lite;
mod swa;

#[pyo3::pymodule(submodule, name = "methods")]
pub mod module {
    #[pymodule_export]
    use super::active_contour::module as active_contour;
    #[pymodule_export]
    use super::chooser::module as chooser;
    #[pymodule_export]
    use super::cluster_colors::module as cluster_colors;
    #[pymodule_export]
    use super::fragments::module as fragments;
    #[pymodule_export]
    use super::learned::module as learned;
    #[pymodule_export]
    use super::objects::module as objects;
    #[pymodule_export]
    use super::pb_lite::module as pb_lite;
    #[pymodule_export]
    use super::swa::module as swa;
}
