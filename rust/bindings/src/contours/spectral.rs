//! Bindings of `hierseg_core::contours::spectral`.

use hierseg_core::contours::spectral::{self, Curve, SparseRows};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray3};
use pyo3::prelude::*;

use crate::base::convert::{Out, slice};
use crate::base::runtime::run;

#[pyfunction]
pub fn affinity<'py>(
    py: Python<'py>,
    contours: PyReadonlyArray2<'py, f32>,
    basins: PyReadonlyArray2<'py, i32>,
    is_logistic: bool,
    spacing: usize,
) -> PyResult<(Out<'py, f32, 1>, Out<'py, i32, 1>, Out<'py, i32, 1>)> {
    let (contours, basins) = (contours.as_array(), basins.as_array());
    let curve = if is_logistic { Curve::Logistic } else { Curve::Exponential };
    let SparseRows { values, columns, starts } =
        run(py, |context| spectral::affinity(contours, basins, curve, spacing, context))?;
    Ok((values.into_pyarray(py), columns.into_pyarray(py), starts.into_pyarray(py)))
}

#[pyfunction]
pub fn low_pass<'py>(
    py: Python<'py>,
    matrix: (PyReadonlyArray1<'py, f32>, PyReadonlyArray1<'py, i32>, PyReadonlyArray1<'py, i32>),
    signals: PyReadonlyArray2<'py, f32>,
    cutoff: f32,
    degree: u16,
) -> PyResult<(Out<'py, f32, 2>, Out<'py, f64, 3>)> {
    let (values, columns, starts) = (slice(&matrix.0), slice(&matrix.1), slice(&matrix.2));
    let matrix =
        SparseRows { values: values.into(), columns: columns.into(), starts: starts.into() };
    let signals = signals.as_array();
    let (filtered, products) =
        run(py, |context| spectral::low_pass(&matrix, signals, cutoff, degree.into(), context))?;
    Ok((filtered.into_pyarray(py), products.into_pyarray(py)))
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
