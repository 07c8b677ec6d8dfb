//! Bindings of `hierseg_core::methods::learned`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "learned")]
pub mod module {
    use hierseg_core::methods::learned::{Basins, Described};
    use hierseg_core::tree::linkage::Given;
    use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};

    use super::*;
    use crate::base::convert::{Out, from_pairs, slice, to_pairs};
    use crate::base::runtime::run;
    use crate::image::network::Network;

    #[pyfunction]
    fn describe_borders<'py>(
        py: Python<'py>,
        regions: PyReadonlyArray1<'py, i32>,
        pairs: PyReadonlyArray2<'py, i32>,
        contours: PyReadonlyArray1<'py, f32>,
        lengths: PyReadonlyArray1<'py, f32>,
        sums: PyReadonlyArray2<'py, f64>,
        n_groups: usize,
    ) -> PyResult<(Out<'py, i32, 2>, Out<'py, i32, 1>, Out<'py, f32, 2>)> {
        let (pairs, strengths, lengths) = (&to_pairs(&pairs)?, &slice(&contours), &slice(&lengths));
        let (regions, sums, given) =
            (slice(&regions), sums.as_array(), Given { pairs, strengths, lengths });
        let Described { pairs, pools, features } = run(py, |context| {
            Basins::new(given, sums, n_groups, context)?.describe(&regions, context)
        })?;
        Ok((from_pairs(py, pairs), pools.into_pyarray(py), features.into_pyarray(py)))
    }

    /// Each stage is a scorer, and the level up to which the basins then merge, if they do.
    #[pyfunction]
    fn rescore<'py>(
        py: Python<'py>,
        stages: Vec<(PyRef<'py, Network>, Option<f32>)>,
        pairs: PyReadonlyArray2<'py, i32>,
        contours: PyReadonlyArray1<'py, f32>,
        lengths: PyReadonlyArray1<'py, f32>,
        sums: PyReadonlyArray2<'py, f64>,
        n_groups: usize,
    ) -> PyResult<(Out<'py, f32, 1>, Out<'py, i32, 1>)> {
        let (pairs, strengths, lengths) = (&to_pairs(&pairs)?, &slice(&contours), &slice(&lengths));
        let (sums, given) = (sums.as_array(), Given { pairs, strengths, lengths });
        let stages: Vec<_> = stages.iter().map(|(scorer, level)| (&scorer.0, *level)).collect();
        let (strengths, regions) = run(py, |context| {
            Basins::new(given, sums, n_groups, context)?.rescore(&stages, context)
        })?;
        Ok((strengths.into_pyarray(py), regions.into_pyarray(py)))
    }
}
