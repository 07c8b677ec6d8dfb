//! Bindings of `hierseg_core::methods::objects`.

use pyo3::prelude::*;

mod maps;
mod merging;

#[pymodule(submodule, name = "objects")]
pub mod module {
    use hierseg_core::methods::objects;
    use numpy::{IntoPyArray, PyReadonlyArray2, PyReadonlyArray3, PyReadonlyArray4};

    #[pymodule_export]
    use super::maps::{
        blend, compress, gate_planes, network_input, outline_shares, picture_votes, raise_to,
        trust_sums,
    };
    #[pymodule_export]
    use super::merging::{border_features, border_strengths, merged, node_features, scored_tree};
    use super::*;
    use crate::base::convert::Out;
    use crate::base::runtime::run;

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
