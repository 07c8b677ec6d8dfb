//! Bindings of `hierseg_core::image::network`.

use hierseg_core::image::network::Convolution;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray3, PyReadonlyArray4};
use pyo3::prelude::*;

use crate::base::convert::{Out, slice};
use crate::base::runtime::run;

#[pyfunction]
pub fn convolve<'py>(
    py: Python<'py>,
    planes: PyReadonlyArray3<'py, f32>,
    kernel: PyReadonlyArray4<'py, f32>,
    bias: PyReadonlyArray1<'py, f32>,
    stride: usize,
    rectify: bool,
    shortcut: Option<PyReadonlyArray3<'py, f32>>,
) -> PyResult<Out<'py, f32, 3>> {
    let layer = Convolution { kernel: kernel.as_array(), bias: &slice(&bias), stride, rectify };
    let (planes, shortcut) = (planes.as_array(), shortcut.as_ref().map(|s| s.as_array()));
    Ok(run(py, |context| layer.apply(planes, shortcut, context))?.into_pyarray(py))
}
