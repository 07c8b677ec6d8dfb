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
) -> PyResult<Out<'py, i32, 1>> {
    let (parents, gains) = (slice(&parents), slice(&gains));
    Ok(run_here(py, |_| selection::best_disjoint(&parents, &gains))?.into_pyarray(py))
}
