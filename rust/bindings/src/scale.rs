//! Bindings of `hierseg_core::scale`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "scale")]
pub mod module {
    use hierseg_core::scale;
    use numpy::{IntoPyArray, PyReadonlyArray2, PyReadonlyArray3};

    use super::*;
    use crate::convert::Out;
    use crate::runtime::run;

    #[pyfunction]
    fn resample_labels<'py>(
        py: Python<'py>,
        labels: PyReadonlyArray2<'py, i32>,
        coarse: PyReadonlyArray3<'py, f32>,
        fine: PyReadonlyArray3<'py, f32>,
    ) -> PyResult<Out<'py, i32, 2>> {
        let (labels, coarse, fine) = (labels.as_array(), coarse.as_array(), fine.as_array());
        Ok(run(py, |context| scale::resample_labels(labels, coarse, fine, context))?
            .into_pyarray(py))
    }
}
