//! Bindings of `hierseg_core::tree::linkage`.

use hierseg_core::tree::linkage;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::base::convert::{Out, slice, to_pairs};
use crate::base::runtime::run;

#[pyfunction]
pub fn average_linkage<'py>(
    py: Python<'py>,
    n_regions: usize,
    pairs: PyReadonlyArray2<'py, i32>,
    strengths: PyReadonlyArray1<'py, f32>,
    lengths: PyReadonlyArray1<'py, f32>,
    ceiling: f32,
) -> PyResult<(Out<'py, u32, 1>, Out<'py, f32, 1>)> {
    let (pairs, strengths, lengths) = (to_pairs(&pairs)?, slice(&strengths), slice(&lengths));
    let (removed, heights) = run(py, |context| {
        linkage::average_linkage(n_regions, &pairs, &strengths, &lengths, ceiling, context)
    })?;
    Ok((removed.into_pyarray(py), heights.into_pyarray(py)))
}

#[pyfunction]
pub fn partial_linkage<'py>(
    py: Python<'py>,
    held: PyReadonlyArray1<'py, bool>,
    pairs: PyReadonlyArray2<'py, i32>,
    strengths: PyReadonlyArray1<'py, f32>,
    lengths: PyReadonlyArray1<'py, f32>,
) -> PyResult<(Out<'py, u32, 1>, Out<'py, f32, 1>)> {
    let (held, pairs) = (slice(&held), to_pairs(&pairs)?);
    let (strengths, lengths) = (slice(&strengths), slice(&lengths));
    let (removed, heights) =
        run(py, |context| linkage::partial_linkage(&held, &pairs, &strengths, &lengths, context))?;
    Ok((removed.into_pyarray(py), heights.into_pyarray(py)))
}
