//! Conversions between NumPy arrays and the core's plain types.

use std::borrow::Cow;

use hierseg_core::base::grid::row_major;
use hierseg_core::base::pairs::Pair;
use ndarray::Array2;
use numpy::{
    Element, IntoPyArray, PyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn,
};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

pub type Out<'py, T, const N: usize> = Bound<'py, PyArray<T, ndarray::Dim<[usize; N]>>>;
pub type OutDyn<'py, T> = Bound<'py, numpy::PyArrayDyn<T>>;

/// An image's bands, in the types that kernels read as they are stored.
pub enum Bands<'py> {
    Bytes(PyReadonlyArrayDyn<'py, u8>),
    Words(PyReadonlyArrayDyn<'py, u16>),
    Floats(PyReadonlyArrayDyn<'py, f32>),
    Doubles(PyReadonlyArrayDyn<'py, f64>),
}

// Deriving this would spell out each type that the bands are not, which takes longer than a kernel.
impl<'py> FromPyObject<'_, 'py> for Bands<'py> {
    type Error = PyErr;

    fn extract(bands: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        (bands.extract().map(Self::Bytes))
            .or_else(|_| bands.extract().map(Self::Words))
            .or_else(|_| bands.extract().map(Self::Floats))
            .or_else(|_| bands.extract().map(Self::Doubles))
            .map_err(|_| PyTypeError::new_err("bands must be uint8, uint16, float32 or float64"))
    }
}

pub fn slice<'a, T: Element + Copy>(array: &'a PyReadonlyArray1<'_, T>) -> Cow<'a, [T]> {
    row_major(array.as_array())
}

/// Reads `(N, 2)` indices. Negative ones become huge, which the core refuses.
pub fn to_pairs<'a>(array: &'a PyReadonlyArray2<'_, i32>) -> PyResult<Cow<'a, [Pair]>> {
    let array = array.as_array();
    if array.ncols() != 2 {
        return Err(PyValueError::new_err("pairs must have two columns"));
    }
    Ok(match row_major(array) {
        Cow::Borrowed(indices) => Cow::Borrowed(bytemuck::cast_slice(indices)),
        Cow::Owned(indices) => Cow::Owned(bytemuck::cast_slice(&indices).to_vec()),
    })
}

pub fn from_pairs(py: Python<'_>, pairs: Vec<Pair>) -> Out<'_, i32, 2> {
    let pairs: Vec<_> = pairs.into_iter().map(|pair| pair.map(|leaf| leaf as i32)).collect();
    Array2::from(pairs).into_pyarray(py)
}
