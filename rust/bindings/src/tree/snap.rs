//! Bindings of `hierseg_core::tree::snap`.

use hierseg_core::tree::snap;
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::base::convert::{Out, slice};
use crate::base::runtime::run_here;

#[pyfunction]
pub fn min_sum<'py>(
    py: Python<'py>,
    parents: PyReadonlyArray1<'py, i32>,
    evidence: PyReadonlyArray1<'py, f64>,
    ties: PyReadonlyArray1<'py, f64>,
) -> PyResult<(Out<'py, bool, 1>, Out<'py, f64, 1>)> {
    let (parents, evidence, ties) = (slice(&parents), slice(&evidence), slice(&ties));
    let best = run_here(py, |_| snap::min_sum(&parents, &evidence, &ties))?;
    Ok((best.is_figure.into_pyarray(py), best.margins.into_pyarray(py)))
}
