//! Bindings of `hierseg_core::tree::{forest, ancestors, contour_map}`.

use hierseg_core::tree::ancestors;
use hierseg_core::tree::contour_map::Drawing;
use hierseg_core::tree::forest::{self, Meetings};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::base::convert::{Out, slice, to_pairs};
use crate::base::runtime::{run, run_here, run_sized};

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
    Ok(run_sized(py, 64 * pairs.len(), |context| {
        forest::meeting_joins(n_leaves, &joins, &pairs, context)
    })?
    .into_pyarray(py))
}

#[pyfunction]
pub fn accumulate<'py>(
    py: Python<'py>,
    parents: PyReadonlyArray1<'py, i32>,
    values: PyReadonlyArray2<'py, f64>,
    how: &str,
) -> PyResult<Out<'py, f64, 2>> {
    let (parents, values) = (slice(&parents), values.as_array());
    let totals = match how {
        "sum" => run_here(py, |_| forest::accumulate(&parents, values, |a, b| a + b)),
        "min" => run_here(py, |_| forest::accumulate(&parents, values, f64::min)),
        "max" => run_here(py, |_| forest::accumulate(&parents, values, f64::max)),
        _ => Err(PyValueError::new_err(format!("cannot accumulate by {how:?}"))),
    };
    Ok(totals?.into_pyarray(py))
}

#[pyfunction]
pub fn node_means<'py>(
    py: Python<'py>,
    parents: PyReadonlyArray1<'py, i32>,
    sums: PyReadonlyArray2<'py, f64>,
    areas: PyReadonlyArray1<'py, f64>,
) -> PyResult<Out<'py, f32, 2>> {
    let (parents, sums, areas) = (slice(&parents), sums.as_array(), slice(&areas));
    let size = 16 * parents.len();
    let means = run_sized(py, size, |context| forest::node_means(&parents, sums, &areas, context))?;
    Ok(means.into_pyarray(py))
}

#[pyfunction]
pub fn grown_by<'py>(
    py: Python<'py>,
    parents: PyReadonlyArray1<'py, i32>,
    areas: PyReadonlyArray1<'py, i64>,
    nodes: PyReadonlyArray1<'py, i64>,
    factors: Vec<f64>,
) -> PyResult<Out<'py, i64, 2>> {
    let (parents, areas, nodes) = (slice(&parents), slice(&areas), slice(&nodes));
    let grown = run_sized(py, 64 * nodes.len(), |context| {
        ancestors::grown_by(&parents, &areas, &nodes, &factors, context)
    })?;
    Ok(grown.into_pyarray(py))
}

#[pyfunction]
pub fn contour_map<'py>(
    py: Python<'py>,
    basins: PyReadonlyArray2<'py, i32>,
    n_leaves: usize,
    joins: PyReadonlyArray2<'py, i32>,
    heights: PyReadonlyArray1<'py, f32>,
    only_corners: bool,
) -> PyResult<Out<'py, f32, 2>> {
    let (basins, joins, heights) = (basins.as_array(), to_pairs(&joins)?, slice(&heights));
    let map = run(py, |context| {
        let meetings = Meetings::new(n_leaves, &joins)?;
        let drawing = Drawing { basins, meetings, heights: &heights };
        if only_corners { drawing.corners(context) } else { drawing.ucm2(context) }
    })?;
    Ok(map.into_pyarray(py))
}
