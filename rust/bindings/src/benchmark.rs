//! Bindings of `hierseg_core::benchmark`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "benchmark")]
pub mod module {
    use hierseg_core::benchmark;
    use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};

    use super::*;
    use crate::base::convert::{Out, slice, to_pairs};
    use crate::base::runtime::run;

    #[pyfunction]
    fn thin<'py>(
        py: Python<'py>,
        image: PyReadonlyArray2<'py, bool>,
    ) -> PyResult<Out<'py, bool, 2>> {
        let image = image.as_array();
        Ok(run(py, |context| benchmark::thin(image, context))?.into_pyarray(py))
    }

    #[pyfunction]
    fn match_pixels<'py>(
        py: Python<'py>,
        predicted: PyReadonlyArray2<'py, bool>,
        human: PyReadonlyArray2<'py, bool>,
        radius: f64,
    ) -> PyResult<Out<'py, i32, 2>> {
        let (predicted, human) = (predicted.as_array(), human.as_array());
        let pairs = run(py, |context| benchmark::match_pixels(predicted, human, radius, context))?;
        Ok(pairs.into_pyarray(py))
    }

    #[pyfunction]
    fn boundary_counts<'py>(
        py: Python<'py>,
        strength: PyReadonlyArray2<'py, f32>,
        thresholds: PyReadonlyArray1<'py, f32>,
        people: Vec<PyReadonlyArray2<'py, bool>>,
        radius: f64,
    ) -> PyResult<Out<'py, i64, 2>> {
        let (strength, thresholds) = (strength.as_array(), slice(&thresholds));
        let people: Vec<_> = people.iter().map(|person| person.as_array()).collect();
        let counts = run(py, |context| {
            benchmark::boundary_counts(strength, &thresholds, &people, radius, context)
        })?;
        Ok(counts.into_pyarray(py))
    }

    #[pyfunction]
    fn region_scores<'py>(
        py: Python<'py>,
        basins: PyReadonlyArray2<'py, i32>,
        joins: PyReadonlyArray2<'py, i32>,
        cuts: Vec<usize>,
        people: Vec<PyReadonlyArray2<'py, i32>>,
    ) -> PyResult<(Out<'py, f64, 2>, Out<'py, f64, 1>)> {
        let (basins, joins) = (basins.as_array(), to_pairs(&joins)?);
        let people: Vec<_> = people.iter().map(|person| person.as_array()).collect();
        let scores =
            run(py, |context| benchmark::region_scores(basins, &joins, &cuts, &people, context))?;
        Ok((scores.levels.into_pyarray(py), scores.best_covers.into_pyarray(py)))
    }
}
