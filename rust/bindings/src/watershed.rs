//! Bindings of `hierseg_core::watershed`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "watershed")]
pub mod module {
    use numpy::{IntoPyArray, PyReadonlyArray3};

    use super::*;
    use crate::convert::Out;
    use crate::runtime::run;

    #[pyfunction]
    fn watershed<'py>(
        py: Python<'py>,
        landscape: PyReadonlyArray3<'py, f32>,
    ) -> PyResult<Out<'py, i32, 3>> {
        let landscape = landscape.as_array();
        let basins = run(py, |context| hierseg_core::watershed::watershed(landscape, context))?;
        Ok(basins.into_pyarray(py))
    }
}
