//! Bindings of `hierseg_core::methods::objects`.

use pyo3::prelude::*;

mod merging;

#[pymodule(submodule, name = "objects")]
pub mod module {
    use hierseg_core::image::resize::linear;
    use hierseg_core::methods::objects;
    use numpy::{IntoPyArray, PyReadonlyArray2, PyReadonlyArray3, PyReadonlyArray4};

    #[pymodule_export]
    use super::merging::{border_features, border_strengths, merged, node_features, scored_tree};
    use super::*;
    use crate::base::convert::Out;
    use crate::base::runtime::run;
    use crate::image::bands::mapped;

    #[pyfunction]
    fn resize<'py>(
        py: Python<'py>,
        planes: PyReadonlyArray3<'py, f32>,
        shape: [usize; 2],
    ) -> PyResult<Out<'py, f32, 3>> {
        let planes = planes.as_array();
        Ok(run(py, |context| linear(planes, shape, context))?.into_pyarray(py))
    }

    #[pyfunction]
    fn compress<'py>(
        py: Python<'py>,
        contrast: PyReadonlyArray3<'py, f32>,
    ) -> PyResult<Out<'py, f32, 3>> {
        mapped(py, contrast, objects::compress)
    }

    #[pyfunction]
    fn blend<'py>(
        py: Python<'py>,
        fine: PyReadonlyArray3<'py, f32>,
        coarse: PyReadonlyArray3<'py, f32>,
        share: PyReadonlyArray3<'py, f32>,
    ) -> PyResult<Out<'py, f32, 3>> {
        let (fine, coarse, share) = (fine.as_array(), coarse.as_array(), share.as_array());
        Ok(run(py, |context| objects::blend::blend(fine, coarse, share, context))?.into_pyarray(py))
    }

    #[pyfunction]
    fn solid_sums<'py>(
        py: Python<'py>,
        basins: PyReadonlyArray3<'py, i32>,
        masks: PyReadonlyArray4<'py, f32>,
        votes: PyReadonlyArray4<'py, f32>,
        origin: [f64; 3],
    ) -> PyResult<Out<'py, f64, 2>> {
        let (basins, masks, votes) = (basins.as_array(), masks.as_array(), votes.as_array());
        Ok(run(py, |context| objects::solids::solid_sums(basins, masks, votes, origin, context))?
            .into_pyarray(py))
    }

    #[pyfunction]
    fn basin_sums<'py>(
        py: Python<'py>,
        basins: PyReadonlyArray2<'py, i32>,
        masks: PyReadonlyArray3<'py, f32>,
        votes: PyReadonlyArray3<'py, f32>,
        origin: [f64; 2],
    ) -> PyResult<Out<'py, f64, 2>> {
        let (basins, masks, votes) = (basins.as_array(), masks.as_array(), votes.as_array());
        Ok(run(py, |context| objects::sums::basin_sums(basins, masks, votes, origin, context))?
            .into_pyarray(py))
    }
}
