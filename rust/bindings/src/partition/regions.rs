//! Bindings of `hierseg_core::partition::regions`.

use hierseg_core::base::grid::row_major;
use hierseg_core::partition::regions::{self, Measures};
use ndarray::{Array2, Array3, ArrayView, ArrayViewD, Axis, Dimension, s};
use numpy::{Element, IntoPyArray, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::base::convert::{Bands, Out};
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
    /// Leaves out the figures of planes if `ndim` is 2.
    fn new<'a>(
        py: Python<'_>,
        regions: impl Iterator<Item = &'a Measures> + Clone,
        ndim: usize,
    ) -> Self {
        let corners = regions.clone().flat_map(|region| region.bbox);
        let boxes =
            last_columns(corners, ndim).into_shape_with_order((regions.clone().count(), 2 * ndim));
        let centroids = last_columns(regions.clone().map(Measures::centroid), ndim);
        let covariances = last_columns(regions.clone().map(Measures::covariance), 3 * (ndim - 1));
        Self {
            areas: Vec::from_iter(regions.map(|region| region.area)).into_pyarray(py).into(),
            boxes: boxes.expect("two corners a box").into_pyarray(py).into(),
            centroids: centroids.into_pyarray(py).into(),
            covariances: covariances.into_pyarray(py).into(),
        }
    }
}

fn last_columns<T, const N: usize>(rows: impl Iterator<Item = [T; N]>, count: usize) -> Array2<T> {
    let values = Vec::from_iter(rows.flat_map(|row| row.into_iter().skip(N - count)));
    Array2::from_shape_vec((values.len() / count, count), values).expect("whole rows")
}

/// Gives an image's array, whose rows lie along `axis`, the axis of planes that a volume's has.
fn with_planes<T, D: Dimension>(
    array: ArrayViewD<'_, T>,
    axis: usize,
) -> PyResult<ArrayView<'_, T, D>> {
    let array = if array.ndim() == axis + 2 { array.insert_axis(Axis(axis)) } else { array };
    array.into_dimensionality().map_err(|_| PyValueError::new_err("pixels need two or three axes"))
}

#[pyfunction]
pub fn measure(py: Python<'_>, labels: PyReadonlyArrayDyn<'_, i32>) -> PyResult<Regions> {
    let labels = labels.as_array();
    let regions = run(py, |context| regions::measure(labels.view(), context))?;
    Ok(Regions::new(py, regions.iter(), labels.ndim()))
}

type Tallies<'py> = (Regions, Out<'py, i64, 2>, Out<'py, i64, 2>, Out<'py, f64, 3>);

#[pyfunction]
pub fn tally<'py>(
    py: Python<'py>,
    framed: PyReadonlyArrayDyn<'py, i32>,
    bands: Bands<'py>,
    valid: Option<PyReadonlyArrayDyn<'py, bool>>,
) -> PyResult<Tallies<'py>> {
    let (ndim, framed) = (framed.as_array().ndim(), with_planes(framed.as_array(), 0)?);
    let valid = valid.as_ref().map(|valid| with_planes(valid.as_array(), 0)).transpose()?;
    macro_rules! tally {
        ($bands:ident) => {{
            let bands = with_planes($bands.as_array(), 1)?;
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
    let chords = Array2::from(Vec::from_iter(tallies.iter().map(|tally| tally.chords)));
    let figures = spreads.iter().flat_map(regions::Spread::figures).collect();
    let figures = Array3::from_shape_vec((spreads.nrows(), spreads.ncols(), 5), figures);
    Ok((
        Regions::new(py, tallies.iter().map(|tally| &tally.measures), ndim),
        chords.slice(s![.., ..if ndim == 2 { 4 } else { 13 }]).to_owned().into_pyarray(py),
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
