//! `hierseg._core.contours`

mod cues;
mod ridges;
mod spectral;
mod textons;

#[pyo3::pymodule(submodule, name = "contours")]
pub mod module {
    #[pymodule_export]
    use super::cues::{histogram_gradient, weighted_cues};
    #[pymodule_export]
    use super::ridges::{distance_to_edges, steepest_crests, strongest, suppress_non_maxima};
    #[pymodule_export]
    use super::spectral::{add_spectral_gradient, affinity, low_pass};
    #[pymodule_export]
    use super::textons::{assign_to_centres, sample_filters, strongest_filter};
}
