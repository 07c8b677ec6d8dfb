//! Bindings of `hierseg_core::tree::selection`.

use hierseg_core::tree::selection;
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::base::convert::{Out, slice};
use crate::base::runtime::run_here;

#[pyfunction]
pub fn best_disjoint<'py>(
    py: Python<'py>,
    parents: PyReadonlyArray1<'py, i32>,
    gains: PyReadonlyArray1<'py, f64>,
    n_leaves: usize,
) -> PyResult<(Out<'py, i32, 1>, Out<'py, i32, 1>)> {
    let (parents, gains) = (slice(&parents), slice(&gains));
    let (nodes, table) = run_here(py, |_| {
        selection::numbered(&selection::best_disjoint(&parents, &gains)?, n_leaves)
    })?;
    Ok((nodes.into_pyarray(py), table.into_pyarray(py)))
}
