//! Bindings of `hierseg_core::snap`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "snap")]
pub mod module {
    use hierseg_core::snap;
    use numpy::{IntoPyArray, PyReadonlyArray1};

    use super::*;
    use crate::convert::{Out, slice};
    use crate::runtime::run_here;

    #[pyfunction]
    fn min_sum<'py>(
        py: Python<'py>,
        parents: PyReadonlyArray1<'py, i32>,
        evidence: PyReadonlyArray1<'py, f64>,
        ties: PyReadonlyArray1<'py, f64>,
    ) -> PyResult<(Out<'py, bool, 1>, Out<'py, f64, 1>)> {
        let (parents, evidence, ties) = (slice(&parents), slice(&evidence), slice(&ties));
        let best = run_here(py, |_| snap::min_sum(&parents, &evidence, &ties))?;
        Ok((best.is_figure.into_pyarray(py), best.margins.into_pyarray(py)))
    }
}
