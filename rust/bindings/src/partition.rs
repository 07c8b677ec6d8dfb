//! `hierseg._core.partition`

mod borders;
mod labels;
mod regions;
mod resample;
mod specks;
mod watershed;

#[pyo3::pymodule(submodule, name = "partition")]
pub mod module {
    #[pymodule_export]
    use super::borders::{Borders, Cracks};
    #[pymodule_export]
    use super::labels::{
        areas, areas_and_sums, connected_components, fill_masked, label_sums, pieces, relabel,
    };
    #[pymodule_export]
    use super::regions::{Regions, hull_sizes, measure, tally, trace};
    #[pymodule_export]
    use super::resample::resample_labels;
    #[pymodule_export]
    use super::specks::find_specks;
    #[pymodule_export]
    use super::watershed::watershed;
}
