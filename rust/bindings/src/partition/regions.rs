//! Bindings of `hierseg_core::partition::regions`.

use hierseg_core::partition::regions::{self, Measures};
use ndarray::Array2;
use numpy::{Element, IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::base::convert::Out;
use crate::base::runtime::{run, run_here};

fn table<T: Element, const N: usize>(
    py: Python<'_>,
    rows: impl IntoIterator<Item = [T; N]>,
) -> Out<'_, T, 2> {
    Array2::from(Vec::from_iter(rows)).into_pyarray(py)
}

#[pyfunction]
pub fn areas<'py>(
    py: Python<'py>,
    labels: PyReadonlyArray2<'py, i32>,
) -> PyResult<Out<'py, i64, 1>> {
    let labels = labels.as_array();
    Ok(run_here(py, |_| regions::areas(labels))?.into_pyarray(py))
}

#[pyclass(frozen, get_all)]
pub struct Regions {
    areas: Py<PyAny>,
    perimeters: Py<PyAny>,
    boxes: Py<PyAny>,
    centroids: Py<PyAny>,
    covariances: Py<PyAny>,
}

#[pyfunction]
pub fn measure(py: Python<'_>, labels: PyReadonlyArray2<'_, i32>) -> PyResult<Regions> {
    let labels = labels.as_array();
    let regions = run(py, |context| regions::measure(labels, context))?;
    let column = |read: fn(&Measures) -> i64| Vec::from_iter(regions.iter().map(read));
    Ok(Regions {
        areas: column(|region| region.area).into_pyarray(py).into(),
        perimeters: column(|region| region.perimeter).into_pyarray(py).into(),
        boxes: table(py, regions.iter().map(|region| region.bbox)).into(),
        centroids: table(py, regions.iter().map(Measures::centroid)).into(),
        covariances: table(py, regions.iter().map(Measures::covariance)).into(),
    })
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
