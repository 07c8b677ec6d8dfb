//! Bindings of `hierseg_core::partition::resample`.

use hierseg_core::partition::resample;
use numpy::{IntoPyArray, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::base::convert::Out;
use crate::base::runtime::run;

#[pyfunction]
pub fn resample_labels<'py>(
    py: Python<'py>,
    labels: PyReadonlyArray2<'py, i32>,
    coarse: PyReadonlyArray3<'py, f32>,
    fine: PyReadonlyArray3<'py, f32>,
) -> PyResult<Out<'py, i32, 2>> {
    let (labels, coarse, fine) = (labels.as_array(), coarse.as_array(), fine.as_array());
    Ok(run(py, |context| resample::resample_labels(labels, coarse, fine, context))?
        .into_pyarray(py))
}
