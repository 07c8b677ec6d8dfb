//! Bindings of `hierseg_core::contours::spectral`.

use hierseg_core::contours::spectral;
use numpy::{IntoPyArray, PyReadonlyArray2, PyReadwriteArray3};
use pyo3::prelude::*;

use crate::base::convert::Out;
use crate::base::runtime::run;

#[pyfunction]
pub fn affinity<'py>(
    py: Python<'py>,
    openness: PyReadonlyArray2<'py, f32>,
    basins: PyReadonlyArray2<'py, i32>,
    radius: usize,
    spacing: usize,
) -> PyResult<(Out<'py, f32, 1>, Out<'py, i32, 1>, Out<'py, i32, 1>)> {
    let (openness, basins) = (openness.as_array(), basins.as_array());
    let rows = run(py, |context| spectral::affinity(openness, basins, radius, spacing, context))?;
    Ok((
        rows.values.into_pyarray(py),
        rows.columns.into_pyarray(py),
        rows.row_lengths.into_pyarray(py),
    ))
}

#[pyfunction]
pub fn add_spectral_gradient(
    py: Python<'_>,
    mut oriented: PyReadwriteArray3<'_, f32>,
    basins: PyReadonlyArray2<'_, i32>,
    vectors: PyReadonlyArray2<'_, f32>,
) -> PyResult<()> {
    let (oriented, basins, vectors) =
        (oriented.as_array_mut(), basins.as_array(), vectors.as_array());
    run(py, |context| spectral::add_spectral_gradient(oriented, basins, vectors, context))
}
