//! Bindings of `hierseg_core::partition::specks`.

use hierseg_core::partition::specks;
use numpy::{IntoPyArray, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::base::convert::Out;
use crate::base::runtime::run;

/// Returns the pixels of all the specks in turn, and each speck's area and contrast.
#[pyfunction]
pub fn find_specks<'py>(
    py: Python<'py>,
    planes: PyReadonlyArray3<'py, f32>,
    max_cell: usize,
) -> PyResult<(Out<'py, i64, 1>, Out<'py, i64, 1>, Out<'py, f32, 1>)> {
    let planes = planes.as_array();
    let specks = run(py, |context| specks::find_specks(planes, max_cell, context))?;
    let pixels = specks.iter().flat_map(|speck| &speck.pixels).map(|&pixel| pixel as i64);
    Ok((
        Vec::from_iter(pixels).into_pyarray(py),
        Vec::from_iter(specks.iter().map(|speck| speck.pixels.len() as i64)).into_pyarray(py),
        Vec::from_iter(specks.iter().map(|speck| speck.contrast)).into_pyarray(py),
    ))
}
