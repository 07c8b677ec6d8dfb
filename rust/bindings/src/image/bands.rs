//! Bindings of `hierseg_core::image::{values, blocks, resize, pointwise}`.

use hierseg_core::image::values::{self, Stored};
use hierseg_core::image::{blocks, pointwise, resize};
use ndarray::{ArrayViewD, Ix3};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::base::convert::{Bands, Out, slice};
use crate::base::runtime::{run, run_sized};

fn stored<'a>(bands: &'a Bands<'_>) -> PyResult<Box<dyn Stored + 'a>> {
    fn boxed<T: Copy + Into<f64> + Sync>(bands: ArrayViewD<'_, T>) -> Option<Box<dyn Stored + '_>> {
        Some(Box::new(bands.into_dimensionality::<Ix3>().ok()?))
    }
    let stored = match bands {
        Bands::Bytes(bands) => boxed(bands.as_array()),
        Bands::Words(bands) => boxed(bands.as_array()),
        Bands::Floats(bands) => boxed(bands.as_array()),
        Bands::Doubles(bands) => boxed(bands.as_array()),
    };
    stored.ok_or_else(|| PyValueError::new_err("bands must have three axes"))
}

#[pyfunction]
pub fn extremes<'py>(
    py: Python<'py>,
    bands: Bands<'py>,
    valid: Option<PyReadonlyArray2<'py, bool>>,
) -> PyResult<Out<'py, f64, 2>> {
    let (bands, valid) = (&*stored(&bands)?, valid.as_ref().map(|valid| valid.as_array()));
    let extremes = run(py, |context| values::extremes(bands, valid, context))?;
    Ok(extremes.into_pyarray(py))
}

#[pyfunction]
pub fn scale<'py>(
    py: Python<'py>,
    bands: Bands<'py>,
    ranges: PyReadonlyArray2<'py, f64>,
) -> PyResult<Out<'py, f32, 3>> {
    let (bands, ranges) = (&*stored(&bands)?, ranges.as_array());
    let scaled = run(py, |context| values::scale(bands, ranges, context))?;
    Ok(scaled.into_pyarray(py))
}

#[pyfunction]
pub fn octave_contrasts<'py>(
    py: Python<'py>,
    bands: PyReadonlyArray3<'py, f32>,
    n_octaves: usize,
) -> PyResult<Out<'py, f64, 1>> {
    let bands = bands.as_array();
    Ok(run(py, |context| blocks::octave_contrasts(bands, n_octaves, context))?.into_pyarray(py))
}

#[pyfunction]
pub fn lanczos<'py>(
    py: Python<'py>,
    bands: PyReadonlyArray3<'py, f32>,
    shape: [usize; 2],
) -> PyResult<Out<'py, f32, 3>> {
    let bands = bands.as_array();
    Ok(run(py, |context| resize::lanczos(bands, shape, context))?.into_pyarray(py))
}

#[pyfunction]
pub fn shift<'py>(
    py: Python<'py>,
    planes: PyReadonlyArray3<'py, f32>,
    offsets: PyReadonlyArray1<'py, f32>,
    gain: f32,
) -> PyResult<Out<'py, f32, 3>> {
    let (planes, offsets) = (planes.as_array(), slice(&offsets));
    let shifted =
        run_sized(py, planes.len(), |context| pointwise::shift(planes, &offsets, gain, context))?;
    Ok(shifted.into_pyarray(py))
}

#[pyfunction]
pub fn copy<'py>(
    py: Python<'py>,
    planes: PyReadonlyArray3<'py, f32>,
) -> PyResult<Out<'py, f32, 3>> {
    mapped(py, planes, |value| value)
}

#[pyfunction]
pub fn sigmoid<'py>(
    py: Python<'py>,
    logits: PyReadonlyArray3<'py, f32>,
) -> PyResult<Out<'py, f32, 3>> {
    mapped(py, logits, pointwise::sigmoid)
}

pub fn mapped<'py>(
    py: Python<'py>,
    planes: PyReadonlyArray3<'py, f32>,
    function: impl Fn(f32) -> f32 + Copy + Send + Sync,
) -> PyResult<Out<'py, f32, 3>> {
    let planes = planes.as_array();
    let mapped =
        run_sized(py, planes.len(), |context| pointwise::map(planes, |_| function, context))?;
    Ok(mapped.into_pyarray(py))
}
