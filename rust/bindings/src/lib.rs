//! `hierseg._core`: one submodule a topic. Bindings borrow, release the GIL, call and return.

mod active_contour;
mod borders;
mod cluster_colors;
mod convert;
mod cues;
mod evaluate;
mod filters;
mod fragments;
mod labels;
mod merge;
mod network;
mod pb_lite;
mod propagate;
mod regions;
mod ridges;
mod runtime;
mod scale;
mod snap;
mod spectral;
mod swa;
mod textons;
mod tree;
mod watershed;

// The system allocator returns large planes to the kernel at once, and faulting them in again
// took a third of the time of gPb.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule(gil_used = true)]
mod _core {
    #[pymodule_export]
    use crate::active_contour::module as active_contour;
    #[pymodule_export]
    use crate::borders::module as borders;
    #[pymodule_export]
    use crate::cluster_colors::module as cluster_colors;
    #[pymodule_export]
    use crate::cues::module as cues;
    #[pymodule_export]
    use crate::evaluate::module as evaluate;
    #[pymodule_export]
    use crate::filters::module as filters;
    #[pymodule_export]
    use crate::fragments::module as fragments;
    #[pymodule_export]
    use crate::labels::module as labels;
    #[pymodule_export]
    use crate::merge::module as merge;
    #[pymodule_export]
    use crate::network::module as network;
    #[pymodule_export]
    use crate::pb_lite::module as pb_lite;
    #[pymodule_export]
    use crate::propagate::module as propagate;
    #[pymodule_export]
    use crate::regions::module as regions;
    #[pymodule_export]
    use crate::ridges::module as ridges;
    #[pymodule_export]
    use crate::runtime::module as runtime;
    #[pymodule_export]
    use crate::scale::module as scale;
    #[pymodule_export]
    use crate::snap::module as snap;
    #[pymodule_export]
    use crate::spectral::module as spectral;
    #[pymodule_export]
    use crate::swa::module as swa;
    #[pymodule_export]
    use crate::textons::module as textons;
    #[pymodule_export]
    use crate::tree::module as tree;
    #[pymodule_export]
    use crate::watershed::module as watershed;
}
