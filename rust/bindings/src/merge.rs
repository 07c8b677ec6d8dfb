//! Bindings of `hierseg_core::merge`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "merge")]
pub mod module {
    use hierseg_core::merge;
    use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};

    use super::*;
    use crate::convert::{Out, slice, to_pairs};
    use crate::runtime::run;

    #[pyfunction]
    fn average_linkage<'py>(
        py: Python<'py>,
        n_regions: usize,
        pairs: PyReadonlyArray2<'py, i32>,
        strengths: PyReadonlyArray1<'py, f32>,
        lengths: PyReadonlyArray1<'py, f32>,
        ceiling: f32,
    ) -> PyResult<(Out<'py, u32, 1>, Out<'py, f32, 1>)> {
        let (pairs, strengths, lengths) = (to_pairs(&pairs)?, slice(&strengths), slice(&lengths));
        let (removed, heights) = run(py, |context| {
            merge::average_linkage(n_regions, &pairs, &strengths, &lengths, ceiling, context)
        })?;
        Ok((removed.into_pyarray(py), heights.into_pyarray(py)))
    }
}
