//! Bindings of `hierseg_core::methods::fragments`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "fragments")]
pub mod module {
    use hierseg_core::methods::fragments::{self, Placement};
    use ndarray::Array2;
    use numpy::{
        IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3, PyReadonlyArray4,
        PyReadwriteArray3,
    };

    use super::*;
    use crate::base::convert::{Out, slice, to_pairs};
    use crate::base::runtime::{run, run_here};

    #[pymodule_export]
    const CELL: usize = fragments::CELL;
    #[pymodule_export]
    const WINDOW: usize = fragments::WINDOW;
    #[pymodule_export]
    const N_DIRECTIONS: usize = fragments::N_DIRECTIONS;

    fn to_corners(array: &PyReadonlyArray2<'_, i32>) -> PyResult<Vec<[usize; 2]>> {
        Ok(to_pairs(array)?.iter().map(|pair| pair.map(|at| at as usize)).collect())
    }

    #[pyfunction]
    fn edge_cells<'py>(
        py: Python<'py>,
        channels: PyReadonlyArray3<'py, f32>,
        faint: f32,
    ) -> PyResult<Out<'py, f32, 3>> {
        let channels = channels.as_array();
        Ok(run(py, |context| fragments::edge_cells(channels, faint, context))?.into_pyarray(py))
    }

    #[pyfunction]
    fn best_matches<'py>(
        py: Python<'py>,
        cells: PyReadonlyArray3<'py, f32>,
        templates: PyReadonlyArray4<'py, f32>,
        homes: PyReadonlyArray2<'py, i32>,
        reach: usize,
    ) -> PyResult<(Out<'py, f32, 1>, Out<'py, f32, 2>)> {
        let (cells, templates, homes) =
            (cells.as_array(), templates.as_array(), to_corners(&homes)?);
        let (scores, corners) =
            run(py, |context| fragments::best_matches(cells, templates, &homes, reach, context))?;
        Ok((scores.into_pyarray(py), Array2::from(corners).into_pyarray(py)))
    }

    #[pyfunction]
    fn vote<'py>(
        py: Python<'py>,
        cells: PyReadonlyArray3<'py, f32>,
        templates: PyReadonlyArray4<'py, f32>,
        homes: PyReadonlyArray2<'py, i32>,
        weights: PyReadonlyArray1<'py, f32>,
        reach: usize,
    ) -> PyResult<Out<'py, f32, 2>> {
        let (cells, templates) = (cells.as_array(), templates.as_array());
        let (homes, weights) = (to_corners(&homes)?, slice(&weights));
        let votes =
            run(py, |context| fragments::vote(cells, templates, &homes, &weights, reach, context))?;
        Ok(votes.into_pyarray(py))
    }

    #[pyfunction]
    fn choose_cover<'py>(
        py: Python<'py>,
        masks: PyReadonlyArray3<'py, bool>,
        corners: PyReadonlyArray2<'py, i32>,
        merits: PyReadonlyArray1<'py, f32>,
        neutral: f32,
        coupling: f32,
    ) -> PyResult<Out<'py, bool, 1>> {
        let (masks, corners, merits) = (masks.as_array(), corners.as_array(), slice(&merits));
        let chosen = run_here(py, |context| {
            let placements = Placement::from_arrays(masks, corners)?;
            fragments::choose_cover(&placements, &merits, neutral, coupling, context)
        })?;
        Ok(chosen.into_pyarray(py))
    }

    #[pyfunction]
    fn paint<'py>(
        py: Python<'py>,
        mut sums: PyReadwriteArray3<'py, f32>,
        masks: PyReadonlyArray3<'py, u8>,
        corners: PyReadonlyArray2<'py, i32>,
        merits: PyReadonlyArray1<'py, f32>,
    ) -> PyResult<()> {
        let (sums, masks, corners) = (sums.as_array_mut(), masks.as_array(), corners.as_array());
        let merits = slice(&merits);
        run_here(py, |context| fragments::paint(sums, masks, corners, &merits, context))
    }
}
