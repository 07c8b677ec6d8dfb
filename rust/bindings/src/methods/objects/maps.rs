//! Bindings of `hierseg_core::methods::objects::{maps, blend}`.

use hierseg_core::image::pointwise;
use hierseg_core::methods::objects::{self, maps};
use numpy::{
    IntoPyArray, PyReadonlyArray2, PyReadonlyArray3, PyReadwriteArray2, PyReadwriteArray3,
};
use pyo3::prelude::*;

use crate::base::convert::Out;
use crate::base::runtime::run_sized;
use crate::image::bands::mapped;

type Planes<'py> = PyReadonlyArray3<'py, f32>;

#[pyfunction]
pub fn compress<'py>(py: Python<'py>, contrast: Planes<'py>) -> PyResult<Out<'py, f32, 3>> {
    mapped(py, contrast, objects::compress)
}

#[pyfunction]
pub fn network_input<'py>(
    py: Python<'py>,
    contrast: Planes<'py>,
    multiple: u8,
) -> PyResult<(Out<'py, f32, 3>, bool)> {
    let contrast = contrast.as_array();
    let size = 3 * contrast.dim().1 * contrast.dim().2;
    let (planes, is_blank) =
        run_sized(py, size, |context| maps::network_input(contrast, multiple, context))?;
    Ok((planes.into_pyarray(py), is_blank))
}

#[pyfunction]
pub fn picture_votes<'py>(
    py: Python<'py>,
    votes: Planes<'py>,
    scale: f32,
) -> PyResult<Out<'py, f32, 3>> {
    let votes = votes.as_array();
    let votes = run_sized(py, votes.len(), |context| maps::picture_votes(votes, scale, context))?;
    Ok(votes.into_pyarray(py))
}

#[pyfunction]
pub fn trust_sums(py: Python<'_>, votes: Planes<'_>, scale: f32) -> PyResult<[f64; 2]> {
    let votes = votes.as_array();
    run_sized(py, votes.len() / 4, |context| maps::trust_sums(votes, scale, context))
}

#[pyfunction]
pub fn outline_shares(
    py: Python<'_>,
    votes: Planes<'_>,
    boundary: PyReadonlyArray2<'_, f32>,
) -> PyResult<[f64; 2]> {
    let (votes, boundary) = (votes.as_array(), boundary.as_array());
    run_sized(py, votes.len(), |context| maps::outline_shares(votes, boundary, context))
}

#[pyfunction]
pub fn gate_planes<'py>(
    py: Python<'py>,
    fine: [Planes<'py>; 2],
    coarse: [Planes<'py>; 2],
    scale: f32,
    constants: Vec<f32>,
) -> PyResult<Out<'py, f32, 3>> {
    let levels = [&fine, &coarse].map(|level| level.each_ref().map(|planes| planes.as_array()));
    let planes = run_sized(py, 2 * levels[0][0].len(), |context| {
        objects::blend::gate_planes(levels, scale, &constants, context)
    })?;
    Ok(planes.into_pyarray(py))
}

#[pyfunction]
pub fn blend(
    py: Python<'_>,
    mut fine: PyReadwriteArray3<'_, f32>,
    coarse: Planes<'_>,
    share: Planes<'_>,
) -> PyResult<()> {
    let (fine, coarse, share) = (fine.as_array_mut(), coarse.as_array(), share.as_array());
    run_sized(py, 2 * fine.len(), |context| objects::blend::blend(fine, coarse, share, context))
}

/// Raises the values of a plane that lie below a `floor`, in place.
#[pyfunction]
pub fn raise_to(py: Python<'_>, mut plane: PyReadwriteArray2<'_, f32>, floor: f32) -> PyResult<()> {
    let values = plane.as_slice_mut()?;
    run_sized(py, values.len() / 4, |context| {
        pointwise::update(values, |value| if value < floor { floor } else { value }, context)
    })
}
