//! Bindings of `hierseg_core::tree::forest`.

use hierseg_core::tree::forest::{self, Meetings};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::base::convert::{Out, slice, to_pairs};
use crate::base::runtime::{run, run_here};

#[pyfunction]
pub fn parents<'py>(
    py: Python<'py>,
    n_leaves: usize,
    joins: PyReadonlyArray2<'py, i32>,
) -> PyResult<Out<'py, i32, 1>> {
    let joins = to_pairs(&joins)?;
    Ok(run_here(py, |_| forest::parents(n_leaves, &joins))?.into_pyarray(py))
}

#[pyfunction]
pub fn leaf_regions<'py>(
    py: Python<'py>,
    n_leaves: usize,
    joins: PyReadonlyArray2<'py, i32>,
) -> PyResult<Out<'py, i32, 1>> {
    let joins = to_pairs(&joins)?;
    Ok(run_here(py, |_| forest::leaf_regions(n_leaves, &joins))?.into_pyarray(py))
}

#[pyfunction]
pub fn spanning_forest<'py>(
    py: Python<'py>,
    n_leaves: usize,
    pairs: PyReadonlyArray2<'py, i32>,
) -> PyResult<Out<'py, bool, 1>> {
    let pairs = to_pairs(&pairs)?;
    Ok(run_here(py, |_| forest::spanning_forest(n_leaves, &pairs))?.into_pyarray(py))
}

#[pyfunction]
pub fn meeting_joins<'py>(
    py: Python<'py>,
    n_leaves: usize,
    joins: PyReadonlyArray2<'py, i32>,
    pairs: PyReadonlyArray2<'py, i32>,
) -> PyResult<Out<'py, i32, 1>> {
    let (joins, pairs) = (to_pairs(&joins)?, to_pairs(&pairs)?);
    Ok(run_here(py, |_| forest::meeting_joins(n_leaves, &joins, &pairs))?.into_pyarray(py))
}

#[pyfunction]
pub fn accumulate<'py>(
    py: Python<'py>,
    parents: PyReadonlyArray1<'py, i32>,
    values: PyReadonlyArray2<'py, f64>,
    how: &str,
) -> PyResult<Out<'py, f64, 2>> {
    let combine = match how {
        "sum" => std::ops::Add::add,
        "min" => f64::min,
        "max" => f64::max,
        _ => return Err(PyValueError::new_err(format!("cannot accumulate by {how:?}"))),
    };
    let (parents, values) = (slice(&parents), values.as_array());
    Ok(run_here(py, |_| forest::accumulate(&parents, values, combine))?.into_pyarray(py))
}

#[pyfunction]
pub fn ucm2<'py>(
    py: Python<'py>,
    basins: PyReadonlyArray2<'py, i32>,
    n_leaves: usize,
    joins: PyReadonlyArray2<'py, i32>,
    heights: PyReadonlyArray1<'py, f32>,
) -> PyResult<Out<'py, f32, 2>> {
    let (basins, joins, heights) = (basins.as_array(), to_pairs(&joins)?, slice(&heights));
    let map = run(py, |context| {
        forest::ucm2(basins, &Meetings::new(n_leaves, &joins)?, &heights, context)
    })?;
    Ok(map.into_pyarray(py))
}
