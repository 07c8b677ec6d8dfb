//! Bindings of `hierseg_core::contours::textons`.

use hierseg_core::contours::textons::{self, SeparableFilters};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::base::convert::{Out, slice, to_pairs};
use crate::base::runtime::run;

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
