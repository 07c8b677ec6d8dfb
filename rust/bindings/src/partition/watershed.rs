//! Bindings of `hierseg_core::partition::watershed`.

use numpy::{IntoPyArray, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::base::convert::OutDyn;
use crate::base::runtime::run;

#[pyfunction]
pub fn watershed<'py>(
    py: Python<'py>,
    landscape: PyReadonlyArrayDyn<'py, f32>,
) -> PyResult<OutDyn<'py, i32>> {
    let landscape = landscape.as_array();
    let basins =
        run(py, |context| hierseg_core::partition::watershed::watershed(landscape, context))?;
    Ok(basins.into_pyarray(py))
}
