//! Bindings of `hierseg_core::image::filters`.

use hierseg_core::image::filters;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::base::convert::{Out, slice};
use crate::base::runtime::run;

#[pyfunction]
pub fn separable<'py>(
    py: Python<'py>,
    image: PyReadonlyArray2<'py, f32>,
    down: PyReadonlyArray1<'py, f32>,
    across: PyReadonlyArray1<'py, f32>,
) -> PyResult<Out<'py, f32, 2>> {
    let (image, down, across) = (image.as_array(), slice(&down), slice(&across));
    Ok(run(py, |context| filters::separable(image, &down, &across, context))?.into_pyarray(py))
}
