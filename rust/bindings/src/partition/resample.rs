//! Bindings of `hierseg_core::partition::resample`.

use hierseg_core::partition::resample;
use numpy::{IntoPyArray, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::base::convert::OutDyn;
use crate::base::runtime::run;

#[pyfunction]
pub fn resample_labels<'py>(
    py: Python<'py>,
    labels: PyReadonlyArrayDyn<'py, i32>,
    coarse: PyReadonlyArrayDyn<'py, f32>,
    fine: PyReadonlyArrayDyn<'py, f32>,
) -> PyResult<OutDyn<'py, i32>> {
    let (labels, coarse, fine) = (labels.as_array(), coarse.as_array(), fine.as_array());
    Ok(run(py, |context| resample::resample_labels(labels, coarse, fine, context))?
        .into_pyarray(py))
}
