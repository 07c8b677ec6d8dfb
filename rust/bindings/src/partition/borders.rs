//! Bindings of `hierseg_core::partition::{borders, cracks}`.

use hierseg_core::partition::{arcs, borders, cracks};
use ndarray::{Array2, s};
use numpy::{
    IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3, PyReadonlyArrayDyn,
};
use pyo3::prelude::*;

use crate::base::convert::{Out, from_pairs, slice};
use crate::base::runtime::{run, run_here, run_sized};

#[pyclass(frozen)]
pub struct Borders(pub borders::Borders);

impl Borders {
    fn count(&self) -> usize {
        self.0.pieces.iter().map(Vec::len).sum()
    }
}

#[pymethods]
impl Borders {
    #[new]
    #[pyo3(signature = (basins, strength = None, face_areas = None))]
    fn new(
        py: Python<'_>,
        basins: PyReadonlyArrayDyn<'_, i32>,
        strength: Option<PyReadonlyArrayDyn<'_, f32>>,
        face_areas: Option<Vec<f64>>,
    ) -> PyResult<Self> {
        let (basins, strength) = (basins.as_array(), strength.as_ref().map(|map| map.as_array()));
        run(py, |context| borders::Borders::new(basins, strength, face_areas.as_deref(), context))
            .map(Self)
    }

    #[getter]
    fn n_basins(&self) -> usize {
        self.0.n_basins
    }

    fn pairs<'py>(&self, py: Python<'py>) -> PyResult<Out<'py, i32, 2>> {
        Ok(from_pairs(py, run_sized(py, 4 * self.count(), |context| self.0.pairs(context))?))
    }

    fn faces<'py>(&self, py: Python<'py>) -> PyResult<Out<'py, u32, 2>> {
        let faces = run_sized(py, 4 * self.count(), |context| {
            context.concat(&self.0.pieces, |border| border.faces)
        })?;
        Ok(Array2::from(faces).slice_move(s![.., 3 - self.0.n_axes..]).into_pyarray(py))
    }

    fn lengths<'py>(&self, py: Python<'py>) -> PyResult<Out<'py, f32, 1>> {
        Ok(run_sized(py, 4 * self.count(), |context| self.0.lengths(context))?.into_pyarray(py))
    }

    fn strengths<'py>(&self, py: Python<'py>) -> PyResult<Out<'py, f32, 1>> {
        Ok(run_sized(py, 4 * self.count(), |context| self.0.strengths(context))?.into_pyarray(py))
    }
}

#[pyclass(frozen)]
pub struct Cracks {
    cracks: cracks::Cracks,
    #[pyo3(get)]
    borders: Py<Borders>,
}

#[pymethods]
impl Cracks {
    #[new]
    fn new(py: Python<'_>, basins: PyReadonlyArray2<'_, i32>) -> PyResult<Self> {
        let basins = basins.as_array();
        let (cracks, borders) = run(py, |context| cracks::Cracks::new(basins, context))?;
        Ok(Self { cracks, borders: Py::new(py, Borders(borders))? })
    }

    fn pixels<'py>(&self, py: Python<'py>) -> PyResult<Out<'py, i64, 2>> {
        let count = self.cracks.cracks.len();
        Ok(run_sized(py, count, |context| Ok(self.cracks.pixels(context)))?.into_pyarray(py))
    }

    fn angles<'py>(&self, py: Python<'py>) -> PyResult<Out<'py, f32, 1>> {
        Ok(run(py, |context| arcs::crack_angles(&self.cracks, context))?.into_pyarray(py))
    }

    fn crests<'py>(
        &self,
        py: Python<'py>,
        oriented: PyReadonlyArray3<'py, f32>,
    ) -> PyResult<Out<'py, i64, 1>> {
        let oriented = oriented.as_array();
        Ok(run(py, |context| arcs::crests(&self.cracks, oriented, context))?.into_pyarray(py))
    }

    fn along_ridges<'py>(
        &self,
        py: Python<'py>,
        strength: PyReadonlyArray2<'py, f32>,
        tensor: [PyReadonlyArray2<'py, f32>; 3],
    ) -> PyResult<Out<'py, f32, 1>> {
        let (strength, tensor) = (strength.as_array(), tensor.each_ref().map(|x| x.as_array()));
        let values =
            run(py, |context| arcs::along_ridges(&self.cracks, strength, tensor, context))?;
        Ok(values.into_pyarray(py))
    }

    fn average<'py>(
        &self,
        py: Python<'py>,
        values: PyReadonlyArray1<'py, f32>,
    ) -> PyResult<Out<'py, f32, 1>> {
        let values = slice(&values);
        Ok(run_here(py, |_| self.cracks.average(&values))?.into_pyarray(py))
    }
}
