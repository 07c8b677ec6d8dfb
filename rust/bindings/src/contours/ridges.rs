//! Bindings of `hierseg_core::contours::ridges`.

use hierseg_core::contours::ridges;
use numpy::{IntoPyArray, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::base::convert::Out;
use crate::base::runtime::run;

#[pyfunction]
pub fn strongest<'py>(
    py: Python<'py>,
    oriented: PyReadonlyArray3<'py, f32>,
) -> PyResult<(Out<'py, f32, 2>, Out<'py, u8, 2>)> {
    let oriented = oriented.as_array();
    let (strengths, indices) = run(py, |context| ridges::strongest(oriented, context))?;
    Ok((strengths.into_pyarray(py), indices.into_pyarray(py)))
}

#[pyfunction]
pub fn distance_to_edges<'py>(
    py: Python<'py>,
    floor: PyReadonlyArray2<'py, bool>,
) -> PyResult<Out<'py, f32, 2>> {
    let floor = floor.as_array();
    Ok(run(py, |context| ridges::distance_to_edges(floor, context))?.into_pyarray(py))
}

#[pyfunction]
pub fn suppress_non_maxima<'py>(
    py: Python<'py>,
    strength: PyReadonlyArray2<'py, f32>,
    orientation: PyReadonlyArray2<'py, u8>,
    n_orientations: usize,
) -> PyResult<Out<'py, f32, 2>> {
    let (strength, orientation) = (strength.as_array(), orientation.as_array());
    let thin = run(py, |context| {
        ridges::suppress_non_maxima(strength, orientation, n_orientations, context)
    })?;
    Ok(thin.into_pyarray(py))
}

#[pyfunction]
pub fn steepest_crests<'py>(
    py: Python<'py>,
    slopes: Vec<[PyReadonlyArray2<'py, f32>; 2]>,
) -> PyResult<Out<'py, f32, 2>> {
    let slopes = Vec::from_iter(slopes.iter().map(|band| band.each_ref().map(|x| x.as_array())));
    Ok(run(py, |context| ridges::steepest_crests(&slopes, context))?.into_pyarray(py))
}
