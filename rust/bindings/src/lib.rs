//! `hierseg._core`: one submodule a layer. Bindings borrow, release the GIL, call and return.

mod base;
mod benchmark;
mod contours;
mod image;
mod methods;
mod partition;
mod tree;

// The system allocator returns large planes to the kernel at once, and faulting them in again
// took a third of the time of gPb.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule(gil_used = true)]
mod _core {
    #[pymodule_export]
    use crate::base::module as base;
    #[pymodule_export]
    use crate::benchmark::module as benchmark;
    #[pymodule_export]
    use crate::contours::module as contours;
    #[pymodule_export]
    use crate::image::module as image;
    #[pymodule_export]
    use crate::methods::module as methods;
    #[pymodule_export]
    use crate::partition::module as partition;
    #[pymodule_export]
    use crate::tree::module as tree;
}
