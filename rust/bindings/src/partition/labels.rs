//! Bindings of `hierseg_core::partition::labels`.

use hierseg_core::partition::labels;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArrayDyn, PyReadwriteArrayDyn};
use pyo3::prelude::*;

use crate::base::convert::{Out, OutDyn, slice};
use crate::base::runtime::{run, run_sized};

#[pyfunction]
pub fn connected_components<'py>(
    py: Python<'py>,
    labels: PyReadonlyArrayDyn<'py, i32>,
) -> PyResult<OutDyn<'py, i32>> {
    let labels = labels.as_array();
    Ok(run(py, |context| labels::connected_components(labels, context))?.into_pyarray(py))
}

#[pyfunction]
pub fn pieces<'py>(
    py: Python<'py>,
    labels: PyReadonlyArrayDyn<'py, i32>,
) -> PyResult<(OutDyn<'py, i32>, Out<'py, i32, 1>, Out<'py, u32, 1>)> {
    let labels = labels.as_array();
    let (pieces, sources, areas) = run(py, |context| labels::pieces(labels, context))?;
    Ok((pieces.into_pyarray(py), sources.into_pyarray(py), areas.into_pyarray(py)))
}

#[pyfunction]
pub fn relabel<'py>(
    py: Python<'py>,
    labels: PyReadonlyArrayDyn<'py, i32>,
    table: PyReadonlyArray1<'py, i32>,
) -> PyResult<OutDyn<'py, i32>> {
    let (labels, table) = (labels.as_array(), slice(&table));
    Ok(run_sized(py, labels.len(), |context| labels::relabel(labels, &table, context))?
        .into_pyarray(py))
}

#[pyfunction]
pub fn areas<'py>(
    py: Python<'py>,
    labels: PyReadonlyArrayDyn<'py, i32>,
) -> PyResult<Out<'py, i64, 1>> {
    let labels = labels.as_array();
    Ok(run_sized(py, 4 * labels.len(), |context| labels::areas(labels, context))?.into_pyarray(py))
}

#[pyfunction]
pub fn label_sums<'py>(
    py: Python<'py>,
    labels: PyReadonlyArrayDyn<'py, i32>,
    planes: PyReadonlyArrayDyn<'py, f32>,
    cell: usize,
) -> PyResult<Out<'py, f64, 2>> {
    let (labels, stacks) = (labels.as_array(), [(planes.as_array(), cell)]);
    Ok(run(py, |context| labels::stack_sums(labels, &stacks, false, context))?.into_pyarray(py))
}

/// The areas, and beside them the `label_sums` of several planes and cells, in one pass.
#[pyfunction]
pub fn areas_and_sums<'py>(
    py: Python<'py>,
    labels: PyReadonlyArrayDyn<'py, i32>,
    stacks: Vec<(PyReadonlyArrayDyn<'py, f32>, usize)>,
) -> PyResult<Out<'py, f64, 2>> {
    let labels = labels.as_array();
    let stacks: Vec<_> = stacks.iter().map(|(planes, cell)| (planes.as_array(), *cell)).collect();
    Ok(run(py, |context| labels::stack_sums(labels, &stacks, true, context))?.into_pyarray(py))
}

#[pyfunction]
pub fn fill_masked(
    py: Python<'_>,
    mut planes: PyReadwriteArrayDyn<'_, f32>,
    valid: PyReadonlyArrayDyn<'_, bool>,
) -> PyResult<()> {
    let (planes, valid) = (planes.as_array_mut(), valid.as_array());
    run(py, |context| labels::fill_masked(planes, valid, context))
}
