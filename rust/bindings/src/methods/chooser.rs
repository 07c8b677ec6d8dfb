//! Bindings of `hierseg_core::methods::chooser`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "chooser")]
pub mod module {
    use hierseg_core::methods::chooser;
    use numpy::{IntoPyArray, PyReadonlyArray3};

    use super::*;
    use crate::base::convert::Out;
    use crate::base::runtime::run;
    use crate::image::network::Network;

    #[pyfunction]
    fn describe<'py>(
        py: Python<'py>,
        thumbnail: PyReadonlyArray3<'py, f32>,
        encoder: &Network,
    ) -> PyResult<Out<'py, f32, 1>> {
        let thumbnail = thumbnail.as_array();
        Ok(run(py, |context| chooser::describe(thumbnail, &encoder.0, context))?.into_pyarray(py))
    }
}
