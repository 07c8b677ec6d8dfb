//! Bindings of `hierseg_core::methods::pb_lite`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "pb_lite")]
pub mod module {
    use hierseg_core::methods::pb_lite;
    use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};

    use super::*;
    use crate::base::convert::{Out, slice};
    use crate::base::runtime::run;

    #[pyfunction]
    fn dither<'py>(
        py: Python<'py>,
        bands: PyReadonlyArray3<'py, f32>,
        palette: PyReadonlyArray2<'py, f32>,
    ) -> PyResult<Out<'py, u8, 2>> {
        let (bands, palette) = (bands.as_array(), palette.as_array());
        Ok(run(py, |context| pb_lite::dither(bands, palette, context))?.into_pyarray(py))
    }

    #[pyfunction]
    fn hysteresis_levels<'py>(
        py: Python<'py>,
        strength: PyReadonlyArray2<'py, f32>,
        thresholds: PyReadonlyArray1<'py, f32>,
        low_ratio: f32,
    ) -> PyResult<Out<'py, u8, 2>> {
        let (strength, thresholds) = (strength.as_array(), slice(&thresholds));
        let levels = run(py, |context| {
            pb_lite::hysteresis_levels(strength, &thresholds, low_ratio, context)
        })?;
        Ok(levels.into_pyarray(py))
    }
}
