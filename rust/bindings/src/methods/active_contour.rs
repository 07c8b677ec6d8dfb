//! Bindings of `hierseg_core::methods::active_contour`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "active_contour")]
pub mod module {
    use hierseg_core::methods::active_contour;
    use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, ToPyArray};

    use super::*;
    use crate::base::convert::{Out, slice};
    use crate::base::runtime::run;

    #[pyclass]
    struct LevelSet(active_contour::LevelSet);

    #[pymethods]
    impl LevelSet {
        #[new]
        fn new(
            py: Python<'_>,
            inside: PyReadonlyArray2<'_, bool>,
            cells: PyReadonlyArray2<'_, i32>,
            n_cells: usize,
        ) -> PyResult<Self> {
            let (inside, cells) = (inside.as_array(), cells.as_array());
            run(py, |context| active_contour::LevelSet::new(inside, cells, n_cells, context))
                .map(Self)
        }

        fn advance(
            &mut self,
            py: Python<'_>,
            forces: PyReadonlyArray1<'_, f32>,
            smoothness: f32,
            n_blurs: usize,
            n_steps: usize,
        ) -> PyResult<()> {
            let forces = slice(&forces);
            run(py, |context| self.0.advance(&forces, smoothness, n_blurs, n_steps, context))
        }

        fn checkpoint(&mut self) -> usize {
            self.0.checkpoint()
        }

        fn inside_counts<'py>(&self, py: Python<'py>) -> Out<'py, i32, 1> {
            self.0.inside_counts().to_pyarray(py)
        }

        fn length(&self) -> usize {
            self.0.length()
        }

        fn phi<'py>(&self, py: Python<'py>) -> Out<'py, f32, 2> {
            self.0.phi().into_pyarray(py)
        }
    }
}
