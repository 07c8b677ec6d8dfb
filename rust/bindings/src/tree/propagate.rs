//! Bindings of `hierseg_core::tree::propagate`.

use hierseg_core::tree::propagate::{self, Graph};
use ndarray::Array2;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::base::convert::{Out, OutDyn, slice, to_pairs};
use crate::base::runtime::run;

#[pyfunction]
pub fn seed_basins<'py>(
    py: Python<'py>,
    basins: PyReadonlyArrayDyn<'py, i32>,
    scribbles: PyReadonlyArrayDyn<'py, i32>,
) -> PyResult<(OutDyn<'py, i32>, Out<'py, i32, 1>, Out<'py, i32, 1>)> {
    let (basins, scribbles) = (basins.as_array(), scribbles.as_array());
    let propagate::Seeded { basins, leaves, marks } =
        run(py, |context| propagate::seed_basins(basins, scribbles, context))?;
    Ok((basins.into_pyarray(py), leaves.into_pyarray(py), marks.into_pyarray(py)))
}

#[pyfunction]
pub fn two_nearest<'py>(
    py: Python<'py>,
    pairs: PyReadonlyArray2<'py, i32>,
    costs: PyReadonlyArray1<'py, f64>,
    seeds: PyReadonlyArray1<'py, i32>,
) -> PyResult<(Out<'py, i32, 2>, Out<'py, f32, 2>)> {
    let (pairs, costs, seeds) = (to_pairs(&pairs)?, slice(&costs), slice(&seeds));
    let nearest = Array2::from(run(py, |context| {
        propagate::two_nearest(&Graph::new(seeds.len(), &pairs, &costs)?, &seeds, context)
    })?);
    let (classes, distances) = (nearest.map(|r| r.class), nearest.map(|r| r.distance));
    Ok((classes.into_pyarray(py), distances.into_pyarray(py)))
}

#[pyfunction]
pub fn color_density<'py>(
    py: Python<'py>,
    colors: PyReadonlyArray2<'py, f64>,
    classes: PyReadonlyArray1<'py, i32>,
    weights: PyReadonlyArray1<'py, f64>,
    asked: PyReadonlyArray2<'py, i32>,
) -> PyResult<Out<'py, f64, 2>> {
    let (colors, asked) = (colors.as_array(), asked.as_array());
    let (classes, weights) = (slice(&classes), slice(&weights));
    let densities =
        run(py, |context| propagate::color_density(colors, &classes, &weights, asked, context))?;
    Ok(densities.into_pyarray(py))
}

#[pyfunction]
pub fn min_cut<'py>(
    py: Python<'py>,
    pairs: PyReadonlyArray2<'py, i32>,
    weights: PyReadonlyArray1<'py, f64>,
    gains: PyReadonlyArray1<'py, f64>,
) -> PyResult<Out<'py, bool, 1>> {
    let (pairs, weights, gains) = (to_pairs(&pairs)?, slice(&weights), slice(&gains));
    let chosen = run(py, |context| {
        propagate::min_cut(Graph::new(gains.len(), &pairs, &weights)?, &gains, context)
    })?;
    Ok(chosen.into_pyarray(py))
}
