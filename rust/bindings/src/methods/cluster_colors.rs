//! Bindings of `hierseg_core::methods::cluster_colors`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "cluster_colors")]
pub mod module {
    use hierseg_core::methods::cluster_colors::{self, Gaussian};
    use numpy::{IntoPyArray, PyReadonlyArray2, PyReadonlyArray3};

    use super::*;
    use crate::base::convert::Out;
    use crate::base::runtime::{run, run_here};

    #[pyfunction]
    fn histogram_cells<'py>(
        py: Python<'py>,
        bands: PyReadonlyArray3<'py, f32>,
        n_bins: usize,
    ) -> PyResult<Out<'py, i32, 2>> {
        let bands = bands.as_array();
        let cells = run(py, |context| cluster_colors::histogram_cells(bands, n_bins, context))?;
        Ok(cells.into_pyarray(py))
    }

    #[pyfunction]
    fn count_cells<'py>(
        py: Python<'py>,
        cells: PyReadonlyArray2<'py, i32>,
        n_cells: usize,
    ) -> PyResult<Out<'py, i32, 1>> {
        let cells = cells.as_array();
        Ok(run_here(py, |_| cluster_colors::count_cells(cells, n_cells))?.into_pyarray(py))
    }

    #[pyfunction]
    fn class_moments<'py>(
        py: Python<'py>,
        bands: PyReadonlyArray3<'py, f32>,
        labels: PyReadonlyArray2<'py, i32>,
        n_classes: usize,
    ) -> PyResult<Out<'py, f64, 3>> {
        let (bands, labels) = (bands.as_array(), labels.as_array());
        let moments =
            run(py, |context| cluster_colors::class_moments(bands, labels, n_classes, context))?;
        Ok(moments.into_pyarray(py))
    }

    #[pyfunction]
    fn fill_minor_valleys<'py>(
        py: Python<'py>,
        landscape: PyReadonlyArray3<'py, f32>,
        masses: PyReadonlyArray3<'py, i32>,
        min_depth: f32,
        min_mass: i64,
    ) -> PyResult<Out<'py, f32, 3>> {
        let (landscape, masses) = (landscape.as_array(), masses.as_array());
        let filled = run(py, |context| {
            cluster_colors::fill_minor_valleys(landscape, masses, min_depth, min_mass, context)
        })?;
        Ok(filled.into_pyarray(py))
    }

    #[pyfunction]
    fn relax<'py>(
        py: Python<'py>,
        bands: PyReadonlyArray3<'py, f32>,
        labels: PyReadonlyArray2<'py, i32>,
        means: PyReadonlyArray2<'py, f32>,
        whitenings: PyReadonlyArray3<'py, f32>,
        beta: f32,
        max_sweeps: usize,
    ) -> PyResult<Out<'py, i32, 2>> {
        let (bands, labels) = (bands.as_array(), labels.as_array());
        let (means, whitenings) = (means.as_array(), whitenings.as_array());
        let relaxed = run(py, |context| {
            let classes = Gaussian::from_arrays(means, whitenings)?;
            cluster_colors::relax(bands, labels, &classes, beta, max_sweeps, context)
        })?;
        Ok(relaxed.into_pyarray(py))
    }
}
