//! Bindings of `hierseg_core::image::{values, blocks, resize, sampling, pointwise}`.

use hierseg_core::image::values::{self, Stored};
use hierseg_core::image::{blocks, pointwise, resize, sampling};
use ndarray::{ArrayViewD, Ix3};
use numpy::{
    Element, IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3, PyReadonlyArrayDyn,
};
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

/// Returns values of the type that it is given.
#[pyfunction]
pub fn pick<'py>(
    bands: Bands<'py>,
    rows: PyReadonlyArray1<'py, isize>,
    columns: PyReadonlyArray1<'py, isize>,
) -> PyResult<Bound<'py, PyAny>> {
    fn picked<'py, T: Element + Copy + Default>(
        bands: PyReadonlyArrayDyn<'py, T>,
        [rows, columns]: [Vec<usize>; 2],
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, bands) = (bands.py(), bands.as_array().into_dimensionality::<Ix3>());
        let bands = bands.map_err(|_| PyValueError::new_err("bands must have three axes"))?;
        let picked = run_sized(py, bands.len(), |c| sampling::pick(bands, &rows, &columns, c))?;
        Ok(picked.into_pyarray(py).into_any())
    }
    let lines = [rows, columns].map(|line| slice(&line).iter().map(|&at| at as usize).collect());
    match bands {
        Bands::Bytes(bands) => picked(bands, lines),
        Bands::Words(bands) => picked(bands, lines),
        Bands::Floats(bands) => picked(bands, lines),
        Bands::Doubles(bands) => picked(bands, lines),
    }
}

#[pyfunction]
pub fn cover<'py>(
    py: Python<'py>,
    mask: PyReadonlyArray2<'py, bool>,
    shape: [usize; 2],
) -> PyResult<Out<'py, bool, 2>> {
    let mask = mask.as_array();
    Ok(run(py, |context| sampling::cover(mask, shape, context))?.into_pyarray(py))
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
