//! Bindings of `hierseg_core::partition::regions`.

use hierseg_core::base::grid::row_major;
use hierseg_core::partition::regions::{self, Measures};
use ndarray::{Array2, Array3};
use numpy::{Element, IntoPyArray, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::base::convert::Out;
use crate::base::runtime::run;

fn table<T: Element, const N: usize>(
    py: Python<'_>,
    rows: impl IntoIterator<Item = [T; N]>,
) -> Out<'_, T, 2> {
    Array2::from(Vec::from_iter(rows)).into_pyarray(py)
}

#[pyclass(frozen, get_all)]
pub struct Regions {
    areas: Py<PyAny>,
    boxes: Py<PyAny>,
    centroids: Py<PyAny>,
    covariances: Py<PyAny>,
}

impl Regions {
    fn new<'a>(py: Python<'_>, regions: impl Iterator<Item = &'a Measures> + Clone) -> Self {
        Self {
            areas: Vec::from_iter(regions.clone().map(|region| region.area))
                .into_pyarray(py)
                .into(),
            boxes: table(py, regions.clone().map(|region| region.bbox)).into(),
            centroids: table(py, regions.clone().map(Measures::centroid)).into(),
            covariances: table(py, regions.map(Measures::covariance)).into(),
        }
    }
}

#[pyfunction]
pub fn measure(py: Python<'_>, labels: PyReadonlyArray2<'_, i32>) -> PyResult<Regions> {
    let labels = labels.as_array();
    Ok(Regions::new(py, run(py, |context| regions::measure(labels, context))?.iter()))
}

#[derive(FromPyObject)]
pub enum Bands<'py> {
    Bytes(PyReadonlyArray3<'py, u8>),
    Words(PyReadonlyArray3<'py, u16>),
    Floats(PyReadonlyArray3<'py, f32>),
    Doubles(PyReadonlyArray3<'py, f64>),
}

type Tallies<'py> = (Regions, Out<'py, i64, 2>, Out<'py, i64, 2>, Out<'py, f64, 3>);

#[pyfunction]
pub fn tally<'py>(
    py: Python<'py>,
    framed: PyReadonlyArray2<'py, i32>,
    bands: Bands<'py>,
    valid: Option<PyReadonlyArray2<'py, bool>>,
) -> PyResult<Tallies<'py>> {
    let (framed, valid) = (framed.as_array(), valid.as_ref().map(|valid| valid.as_array()));
    macro_rules! tally {
        ($bands:ident) => {{
            let bands = $bands.as_array();
            run(py, |context| regions::tally(framed, bands, valid, context))?
        }};
    }
    let (tallies, spreads) = match bands {
        Bands::Bytes(bands) => tally!(bands),
        Bands::Words(bands) => tally!(bands),
        Bands::Floats(bands) => tally!(bands),
        Bands::Doubles(bands) => tally!(bands),
    };
    let corners = (0..).zip(&tallies).flat_map(|(index, tally)| {
        tally.corners.iter().map(move |&[row, column]| [index, row, column])
    });
    let figures = spreads.iter().flat_map(regions::Spread::figures).collect();
    let figures = Array3::from_shape_vec((spreads.nrows(), spreads.ncols(), 5), figures);
    Ok((
        Regions::new(py, tallies.iter().map(|tally| &tally.measures)),
        table(py, tallies.iter().map(|tally| tally.chords)),
        table(py, corners),
        figures.expect("each spread has five figures").into_pyarray(py),
    ))
}

type Hulls<'py> = (Out<'py, i64, 1>, Out<'py, f64, 2>, Out<'py, f64, 2>);

#[pyfunction]
pub fn hull_sizes<'py>(
    py: Python<'py>,
    pixels: PyReadonlyArray2<'py, i64>,
    metrics: PyReadonlyArray2<'py, f64>,
) -> PyResult<Hulls<'py>> {
    let (pixels, metrics) = (pixels.as_array(), metrics.as_array());
    if (pixels.ncols(), metrics.ncols()) != (3, 3) {
        return Err(PyValueError::new_err("pixels and metrics must have three columns"));
    }
    let (pixels, metrics) = (row_major(pixels), row_major(metrics));
    let (pixels, metrics) = (pixels.as_chunks().0, metrics.as_chunks().0);
    let hulls = run(py, |context| regions::hull_sizes(pixels, metrics, context))?;
    Ok((
        Vec::from_iter(hulls.iter().map(|hull| hull.area)).into_pyarray(py),
        table(py, hulls.iter().map(|hull| hull.ferets)),
        table(py, hulls.iter().map(|hull| hull.physical_ferets)),
    ))
}

type Outlines<'py> = (Out<'py, i32, 2>, Out<'py, i64, 1>, Out<'py, i64, 1>, Out<'py, i32, 1>);

#[pyfunction]
pub fn trace<'py>(py: Python<'py>, labels: PyReadonlyArray2<'py, i32>) -> PyResult<Outlines<'py>> {
    let labels = labels.as_array();
    let outlines = run(py, |context| regions::trace(labels, context))?;
    Ok((
        table(py, outlines.vertices),
        outlines.ring_offsets.into_pyarray(py),
        outlines.polygon_offsets.into_pyarray(py),
        outlines.labels.into_pyarray(py),
    ))
}
