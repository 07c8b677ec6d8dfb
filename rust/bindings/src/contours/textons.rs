//! Bindings of `hierseg_core::contours::textons`.

use hierseg_core::contours::textons::{self, SeparableFilters};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::base::convert::{Out, slice, to_pairs};
use crate::base::runtime::{run, run_sized};

#[pyfunction]
pub fn strongest_filter<'py>(
    py: Python<'py>,
    image: PyReadonlyArray2<'py, f32>,
    kernels: PyReadonlyArray2<'py, f32>,
    products: PyReadonlyArray2<'py, i32>,
    weights: PyReadonlyArray2<'py, f32>,
    biases: PyReadonlyArray1<'py, f32>,
) -> PyResult<Out<'py, u8, 2>> {
    let (image, kernels, weights) = (image.as_array(), kernels.as_array(), weights.as_array());
    let (products, biases) = (&to_pairs(&products)?, &slice(&biases));
    let filters = SeparableFilters { kernels, products, weights, biases };
    Ok(run(py, |context| textons::strongest_filter(image, &filters, context))?.into_pyarray(py))
}

#[pyfunction]
pub fn sample_filters<'py>(
    py: Python<'py>,
    image: PyReadonlyArray2<'py, f32>,
    filters: PyReadonlyArray3<'py, f32>,
    pixels: PyReadonlyArray1<'py, i32>,
) -> PyResult<Out<'py, f32, 2>> {
    let (image, filters, pixels) = (image.as_array(), filters.as_array(), slice(&pixels));
    let responses = run(py, |context| textons::sample_filters(image, filters, &pixels, context))?;
    Ok(responses.into_pyarray(py))
}

#[pyfunction]
pub fn assign_to_centres<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<'py, f32>,
    centres: PyReadonlyArray2<'py, f32>,
) -> PyResult<(Out<'py, u8, 1>, Out<'py, f64, 2>)> {
    let (points, centres) = (points.as_array(), centres.as_array());
    let (nearest, sums) = run_sized(py, points.len(), |context| {
        textons::assign_to_centres(points, centres, context)
    })?;
    Ok((nearest.into_pyarray(py), sums.into_pyarray(py)))
}
