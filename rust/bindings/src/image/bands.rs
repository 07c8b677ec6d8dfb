//! Bindings of `hierseg_core::image::{values, blocks, resize}`.

use hierseg_core::image::values::{self, Stored};
use hierseg_core::image::{blocks, resize};
use ndarray::{ArrayViewD, Ix3};
use numpy::{IntoPyArray, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::base::convert::{Bands, Out};
use crate::base::runtime::run;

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
