//! Bindings of `hierseg_core::image::{mirror, resize}`.

use hierseg_core::image::mirror;
use hierseg_core::image::resize as filters;
use numpy::{IntoPyArray, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::base::convert::Out;
use crate::base::runtime::run_sized;

#[pyfunction]
pub fn mirrored<'py>(
    py: Python<'py>,
    planes: PyReadonlyArray3<'py, f32>,
    margins: [[usize; 2]; 2],
) -> PyResult<Out<'py, f32, 3>> {
    let planes = planes.as_array();
    let mirrored =
        run_sized(py, planes.len(), |context| mirror::extended(planes, margins, context))?;
    Ok(mirrored.into_pyarray(py))
}

#[pyfunction]
#[pyo3(signature = (planes, shape, cubic = false))]
pub fn resize<'py>(
    py: Python<'py>,
    planes: PyReadonlyArray3<'py, f32>,
    shape: [usize; 2],
    cubic: bool,
) -> PyResult<Out<'py, f32, 3>> {
    let planes = planes.as_array();
    let size = planes.len().max(shape.into_iter().fold(planes.dim().0, usize::saturating_mul));
    let filter = if cubic { filters::cubic } else { filters::linear };
    Ok(run_sized(py, size, |context| filter(planes, shape, context))?.into_pyarray(py))
}
