//! Bindings of `hierseg_core::contours::cues`.

use hierseg_core::contours::cues::{self, Cue, Split};
use numpy::{IntoPyArray, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::base::convert::Out;
use crate::base::runtime::run;

#[pyfunction]
pub fn histogram_gradient<'py>(
    py: Python<'py>,
    places: PyReadonlyArray2<'py, f32>,
    is_smooth: bool,
    radius: f32,
    n_orientations: Option<usize>,
) -> PyResult<Out<'py, f32, 3>> {
    let (places, split) = (places.as_array(), n_orientations.map_or(Split::Ring, Split::Lines));
    let gradient =
        run(py, |context| cues::histogram_gradient(places, is_smooth, radius, split, context))?;
    Ok(gradient.into_pyarray(py))
}

#[pyfunction]
pub fn weighted_cues<'py>(
    py: Python<'py>,
    places: PyReadonlyArray3<'py, f32>,
    are_smooth: Vec<bool>,
    cues: Vec<(usize, f32, usize)>,
    weights: PyReadonlyArray2<'py, f32>,
    n_orientations: usize,
) -> PyResult<Out<'py, f32, 4>> {
    let (places, weights) = (places.as_array(), weights.as_array());
    let cue = |(channel, radius, halvings)| Cue { channel, radius, halvings };
    let cues: Vec<_> = cues.into_iter().map(cue).collect();
    let sums = run(py, |context| {
        cues::weighted_cues(places, &are_smooth, &cues, weights, n_orientations, context)
    })?;
    Ok(sums.into_pyarray(py))
}
