//! `hierseg._core`: one submodule a layer. Bindings borrow, release the GIL, call and return.

mod base;
mod benchmark;
mod contours;
mod image;
mod methods;
mod partition;
mod tree;

use pyo3::prelude::*;

// The system allocator returns large planes to the kernel at once, and faulting them in again
// took a third of the time of gPb.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Lets `import` find the submodules, as the checker of stubs needs.
fn register(module: &Bound<'_, PyModule>, name: &str) -> PyResult<()> {
    // PyO3's list of names would have to be repeated in each stub.
    module.delattr("__all__")?;
    for (key, member) in module.dict() {
        if let Ok(submodule) = member.cast::<PyModule>() {
            let name = format!("{name}.{key}");
            module.py().import("sys")?.getattr("modules")?.set_item(&name, submodule)?;
            register(submodule, &name)?;
        }
    }
    Ok(())
}

#[pymodule(gil_used = true)]
mod _core {
    use super::*;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        register(module, "hierseg._core")
    }

    #[pymodule_export]
    use crate::base::module as runtime;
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
