//! Bindings of `hierseg_core::methods::objects::{merging, nodes, rebuild}`.

use hierseg_core::base::grid::row_major;
use hierseg_core::methods::objects::merging::{self, Merged};
use hierseg_core::methods::objects::nodes::Nodes;
use hierseg_core::methods::objects::rebuild::{self, ScoredTree};
use hierseg_core::methods::objects::regions::Regions;
use hierseg_core::tree::graph::Contracted;
use hierseg_core::tree::linkage::Given;
use hierseg_core::{Context, Result, ensure};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::base::convert::{Out, from_pairs, slice, to_pairs};
use crate::base::runtime::run_sized;
use crate::image::network::Network;

/// The fields of Python's `Regions`: pairs, contours, lengths, sums, scale and axes.
type RegionParts<'py> = (
    PyReadonlyArray2<'py, i32>,
    PyReadonlyArray1<'py, f32>,
    PyReadonlyArray1<'py, f32>,
    PyReadonlyArray2<'py, f64>,
    f64,
    Vec<usize>,
);

fn run_on<T: Send>(
    py: Python<'_>,
    (pairs, contours, lengths, sums, scale, axes): RegionParts<'_>,
    kernel: impl FnOnce(Regions, &Context) -> Result<T> + Send,
) -> PyResult<T> {
    /// A border costs as much as so many pixels.
    const COST: usize = 256;
    let (pairs, strengths, lengths) = (&to_pairs(&pairs)?, &slice(&contours), &slice(&lengths));
    let (borders, sums) = (Given { pairs, strengths, lengths }, sums.as_array());
    run_sized(py, COST * pairs.len(), |context| {
        let regions = Regions { borders, sums: &row_major(sums), scale, axes: &axes };
        ensure!(sums.ncols() == regions.n_sums(), "each region needs {} sums", regions.n_sums());
        regions.ensure_valid()?;
        kernel(regions, context)
    })
}

#[pyfunction]
pub fn border_features<'py>(
    py: Python<'py>,
    regions: RegionParts<'py>,
) -> PyResult<Out<'py, f32, 2>> {
    Ok(run_on(py, regions, merging::border_features)?.into_pyarray(py))
}

#[pyfunction]
pub fn border_strengths<'py>(
    py: Python<'py>,
    regions: RegionParts<'py>,
    scorers: Vec<Bound<'py, Network>>,
    levels: Vec<f32>,
) -> PyResult<Out<'py, f32, 1>> {
    let scorers: Vec<_> = scorers.iter().map(|scorer| &scorer.get().0).collect();
    let strengths = run_on(py, regions, |regions, context| {
        merging::border_strengths(regions, &scorers, &levels, context)
    })?;
    Ok(strengths.into_pyarray(py))
}

type Coarser<'py> =
    (Out<'py, i32, 1>, Out<'py, i32, 2>, Out<'py, f32, 1>, Out<'py, f32, 1>, Out<'py, f64, 1>);

/// Returns the new number of each region, and the new pairs, contours, lengths and flattened sums.
#[pyfunction]
pub fn merged<'py>(
    py: Python<'py>,
    regions: RegionParts<'py>,
    strengths: PyReadonlyArray1<'py, f32>,
    level: f32,
) -> PyResult<Coarser<'py>> {
    let strengths = slice(&strengths);
    let Merged { table, borders: Contracted { pairs, strengths, lengths, .. }, sums } =
        run_on(py, regions, |regions, context| {
            merging::merged(regions, &strengths, level, context)
        })?;
    let (contours, lengths) = (strengths.into_pyarray(py), lengths.into_pyarray(py));
    Ok((table.into_pyarray(py), from_pairs(py, pairs), contours, lengths, sums.into_pyarray(py)))
}

#[pyfunction]
pub fn node_features<'py>(
    py: Python<'py>,
    basins: RegionParts<'py>,
    joins: PyReadonlyArray2<'py, i32>,
    heights: PyReadonlyArray1<'py, f32>,
) -> PyResult<Out<'py, f32, 2>> {
    let (joins, heights) = (to_pairs(&joins)?, slice(&heights));
    let features = run_on(py, basins, |basins, context| {
        Nodes::new(basins, &joins, &heights, context)?.features(context)
    })?;
    Ok(features.into_pyarray(py))
}

/// Takes the joins and heights of a draft. Returns those of the new tree, and its nodes' scores.
#[pyfunction]
pub fn scored_tree<'py>(
    py: Python<'py>,
    basins: RegionParts<'py>,
    draft: (PyReadonlyArray2<'py, i32>, PyReadonlyArray1<'py, f32>),
    strengths: PyReadonlyArray1<'py, f32>,
    scorer: Bound<'py, Network>,
    threshold: f32,
    parting: f32,
) -> PyResult<(Out<'py, i32, 2>, Out<'py, f32, 1>, Out<'py, f32, 1>)> {
    let (joins, heights) = (to_pairs(&draft.0)?, slice(&draft.1));
    let (strengths, scorer) = (slice(&strengths), &scorer.get().0);
    let ScoredTree { joins, heights, scores } = run_on(py, basins, |basins, context| {
        let nodes = Nodes::new(basins, &joins, &heights, context)?;
        let chances = nodes.scores(scorer, parting, context)?;
        rebuild::scored_tree(&nodes.into_draft(), &chances, threshold, &strengths, context)
    })?;
    Ok((from_pairs(py, joins), heights.into_pyarray(py), scores.into_pyarray(py)))
}
