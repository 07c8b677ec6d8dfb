//! Bindings of `hierseg_core::tree::{linkage, graph}`.

use hierseg_core::tree::graph::{Contracted, contract};
use hierseg_core::tree::linkage::{self, Given, Merge};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::base::convert::{Out, from_pairs, slice, to_pairs};
use crate::base::runtime::run;

type Merges<'py> = (Out<'py, u32, 1>, Out<'py, f32, 1>);

fn from_merges(py: Python<'_>, merges: Vec<Merge>) -> Merges<'_> {
    let (removed, heights): (Vec<_>, Vec<_>) = merges.into_iter().unzip();
    (removed.into_pyarray(py), heights.into_pyarray(py))
}

#[pyfunction]
pub fn average_linkage<'py>(
    py: Python<'py>,
    n_regions: usize,
    pairs: PyReadonlyArray2<'py, i32>,
    strengths: PyReadonlyArray1<'py, f32>,
    lengths: PyReadonlyArray1<'py, f32>,
    ceiling: f32,
) -> PyResult<Merges<'py>> {
    let (pairs, strengths, lengths) = (&to_pairs(&pairs)?, &slice(&strengths), &slice(&lengths));
    let given = Given { pairs, strengths, lengths };
    let merges = run(py, |context| linkage::average_linkage(n_regions, given, ceiling, context))?;
    Ok(from_merges(py, merges))
}

#[pyfunction]
pub fn partial_linkage<'py>(
    py: Python<'py>,
    held: PyReadonlyArray1<'py, bool>,
    pairs: PyReadonlyArray2<'py, i32>,
    strengths: PyReadonlyArray1<'py, f32>,
    lengths: PyReadonlyArray1<'py, f32>,
) -> PyResult<Merges<'py>> {
    let (pairs, strengths, lengths) = (&to_pairs(&pairs)?, &slice(&strengths), &slice(&lengths));
    let (held, given) = (slice(&held), Given { pairs, strengths, lengths });
    Ok(from_merges(py, run(py, |context| linkage::partial_linkage(&held, given, context))?))
}

type Pooled<'py> = (Out<'py, i32, 2>, Out<'py, f32, 1>, Out<'py, f32, 1>, Out<'py, i32, 1>);

/// Returns the pairs, strengths and lengths between the groups, and each given border's pool.
#[pyfunction]
pub fn pool_borders<'py>(
    py: Python<'py>,
    groups: PyReadonlyArray1<'py, i32>,
    pairs: PyReadonlyArray2<'py, i32>,
    strengths: PyReadonlyArray1<'py, f32>,
    lengths: PyReadonlyArray1<'py, f32>,
) -> PyResult<Pooled<'py>> {
    let (pairs, strengths, lengths) = (&to_pairs(&pairs)?, &slice(&strengths), &slice(&lengths));
    let (groups, given) = (slice(&groups), Given { pairs, strengths, lengths });
    let Contracted { pairs, strengths, lengths, pools } = run(py, |context| {
        given.ensure_valid(groups.len())?;
        contract(&groups, given, context)
    })?;
    let (pairs, pools) = (from_pairs(py, pairs), pools.into_pyarray(py));
    Ok((pairs, strengths.into_pyarray(py), lengths.into_pyarray(py), pools))
}
