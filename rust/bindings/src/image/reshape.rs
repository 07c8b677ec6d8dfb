//! Bindings of `hierseg_core::image::{mirror, resize, windows}`.

use hierseg_core::base::grid::ensure_indexable;
use hierseg_core::image::mirror;
use hierseg_core::image::resize as filters;
use hierseg_core::image::windows::{self, Window};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray3, PyReadwriteArray3};
use pyo3::prelude::*;

use crate::base::convert::{Out, slice};
use crate::base::runtime::run_sized;

#[pyfunction]
pub fn mirrored<'py>(
    py: Python<'py>,
    planes: PyReadonlyArray3<'py, f32>,
    margins: [[usize; 2]; 2],
) -> PyResult<Out<'py, f32, 3>> {
    let planes = planes.as_array();
    let mirrored =
        run_sized(py, planes.len(), |context| mirror::extended(planes, margins, context))?;
    Ok(mirrored.into_pyarray(py))
}

#[pyfunction]
#[pyo3(signature = (planes, shape, cubic = false))]
pub fn resize<'py>(
    py: Python<'py>,
    planes: PyReadonlyArray3<'py, f32>,
    shape: [usize; 2],
    cubic: bool,
) -> PyResult<Out<'py, f32, 3>> {
    let planes = planes.as_array();
    let size = planes.len().max(shape.into_iter().fold(planes.dim().0, usize::saturating_mul));
    let filter = if cubic { filters::cubic } else { filters::linear };
    Ok(run_sized(py, size, |context| filter(planes, shape, context))?.into_pyarray(py))
}

#[pyfunction]
pub fn resize_box<'py>(
    py: Python<'py>,
    planes: PyReadonlyArray3<'py, f32>,
    corners: [[f64; 2]; 2],
    shape: [usize; 2],
) -> PyResult<Out<'py, f32, 3>> {
    let (planes, size) = (planes.as_array(), shape[0].saturating_mul(shape[1]));
    let resize = |context: &_| filters::linear_within(planes, corners, shape, context);
    Ok(run_sized(py, size.saturating_mul(planes.dim().0), resize)?.into_pyarray(py))
}

/// Unlike NumPy's, these come from memory that is kept between calls, and need no page faults.
#[pyfunction]
pub fn zeros(py: Python<'_>, count: u16, shape: [usize; 2]) -> PyResult<Out<'_, f32, 3>> {
    let [height, width] = shape.map(|side| side.min(1 << 30));
    let planes = run_sized(py, height * width, |context| {
        ensure_indexable("a plane", &[height, width])?;
        Ok(context.zeros((count.into(), height, width)))
    })?;
    Ok(planes.into_pyarray(py))
}

/// Planes, their corner, and the weights of their rows and columns.
type WindowParts<'py> = (PyReadonlyArray3<'py, f32>, [usize; 2], [PyReadonlyArray1<'py, f32>; 2]);

#[pyfunction]
pub fn add_windows(
    py: Python<'_>,
    mut total: PyReadwriteArray3<'_, f32>,
    windows: Vec<WindowParts<'_>>,
) -> PyResult<()> {
    let weights = Vec::from_iter(windows.iter().map(|window| window.2.each_ref().map(slice)));
    let windows = windows.iter().zip(&weights).map(|((planes, corner, _), [down, across])| {
        Window { planes: planes.as_array(), corner: *corner, weights: [down, across] }
    });
    let (total, windows) = (total.as_array_mut(), Vec::from_iter(windows));
    run_sized(py, total.len(), |context| windows::add_windows(total, &windows, context))
}
