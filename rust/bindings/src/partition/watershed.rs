//! Bindings of `hierseg_core::partition::watershed`.

use numpy::{IntoPyArray, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::base::convert::Out;
use crate::base::runtime::run;

#[pyfunction]
pub fn watershed<'py>(
    py: Python<'py>,
    landscape: PyReadonlyArray3<'py, f32>,
) -> PyResult<Out<'py, i32, 3>> {
    let landscape = landscape.as_array();
    let basins =
        run(py, |context| hierseg_core::partition::watershed::watershed(landscape, context))?;
    Ok(basins.into_pyarray(py))
}
