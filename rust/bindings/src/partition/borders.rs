//! Bindings of `hierseg_core::partition::borders`.

use hierseg_core::partition::{arcs, borders};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::base::convert::{Out, from_pairs, slice};
use crate::base::runtime::run;

#[pyclass(frozen)]
pub struct Borders(pub borders::Borders);

#[pymethods]
impl Borders {
    #[new]
    fn new(py: Python<'_>, basins: PyReadonlyArray2<'_, i32>) -> PyResult<Self> {
        let basins = basins.as_array();
        run(py, |context| borders::Borders::new(basins, context)).map(Self)
    }

    #[getter]
    fn n_basins(&self) -> usize {
        self.0.n_basins
    }

    fn pairs<'py>(&self, py: Python<'py>) -> Out<'py, i32, 2> {
        from_pairs(py, &self.0.pairs)
    }

    fn lengths<'py>(&self, py: Python<'py>) -> Out<'py, f32, 1> {
        self.0.lengths().into_pyarray(py)
    }

    fn crack_pixels<'py>(&self, py: Python<'py>) -> Out<'py, i64, 2> {
        self.0.crack_pixels().into_pyarray(py)
    }

    fn crack_angles<'py>(&self, py: Python<'py>) -> PyResult<Out<'py, f32, 1>> {
        Ok(run(py, |context| arcs::crack_angles(&self.0, context))?.into_pyarray(py))
    }

    fn average<'py>(
        &self,
        py: Python<'py>,
        values: PyReadonlyArray1<'py, f32>,
    ) -> Out<'py, f32, 1> {
        self.0.average(slice(&values).iter().copied()).into_pyarray(py)
    }
}
