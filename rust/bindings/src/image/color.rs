//! Bindings of `hierseg_core::image::color`.

use hierseg_core::image::color;
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::base::convert::Out;
use crate::base::runtime::run_sized;

#[pyfunction]
pub fn lab<'py>(py: Python<'py>, rgb: PyReadonlyArray2<'py, f32>) -> PyResult<Out<'py, f32, 2>> {
    let rgb = rgb.as_array();
    Ok(run_sized(py, rgb.len(), |context| color::lab(rgb, context))?.into_pyarray(py))
}
