//! Bindings of `hierseg_core::partition::labels`.

use hierseg_core::partition::labels;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3, PyReadwriteArray3};
use pyo3::prelude::*;

use crate::base::convert::{Out, slice};
use crate::base::runtime::{run, run_here};

#[pyfunction]
pub fn connected_components<'py>(
    py: Python<'py>,
    labels: PyReadonlyArray2<'py, i32>,
) -> PyResult<Out<'py, i32, 2>> {
    let labels = labels.as_array();
    Ok(run(py, |context| labels::connected_components(labels, context))?.into_pyarray(py))
}

#[pyfunction]
pub fn relabel<'py>(
    py: Python<'py>,
    labels: PyReadonlyArray2<'py, i32>,
    table: PyReadonlyArray1<'py, i32>,
) -> PyResult<Out<'py, i32, 2>> {
    let (labels, table) = (labels.as_array(), slice(&table));
    Ok(run_here(py, |context| labels::relabel(labels, &table, context))?.into_pyarray(py))
}

#[pyfunction]
pub fn label_sums<'py>(
    py: Python<'py>,
    labels: PyReadonlyArray2<'py, i32>,
    planes: PyReadonlyArray3<'py, f32>,
    cell: usize,
) -> PyResult<Out<'py, f64, 2>> {
    let (labels, planes) = (labels.as_array(), planes.as_array());
    Ok(run(py, |context| labels::label_sums(labels, planes, cell, context))?.into_pyarray(py))
}

#[pyfunction]
pub fn fill_masked(
    py: Python<'_>,
    mut planes: PyReadwriteArray3<'_, f32>,
    valid: PyReadonlyArray2<'_, bool>,
) -> PyResult<()> {
    let (planes, valid) = (planes.as_array_mut(), valid.as_array());
    run(py, |context| labels::fill_masked(planes, valid, context))
}
