//! Bindings of `hierseg_core::methods::swa`.

use pyo3::prelude::*;

#[pymodule(submodule, name = "swa")]
pub mod module {
    use hierseg_core::methods::swa::{self, Aggregate, Sparse};
    use ndarray::Array2;
    use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
    use pyo3::exceptions::PyValueError;

    use super::*;
    use crate::base::convert::{Out, slice};
    use crate::base::runtime::run;

    #[derive(FromPyObject)]
    struct Settings {
        pixel_contrast: f32,
        mean_contrast: f32,
        texture_contrast: f32,
        seed_share: f32,
        max_parents: usize,
        parent_share: f32,
        negligible: f32,
        leaf_level: usize,
        top_level: usize,
    }

    impl From<Settings> for swa::Settings {
        fn from(given: Settings) -> Self {
            Self {
                pixel_contrast: given.pixel_contrast,
                mean_contrast: given.mean_contrast,
                texture_contrast: given.texture_contrast,
                seed_share: given.seed_share,
                max_parents: given.max_parents,
                parent_share: given.parent_share,
                negligible: given.negligible,
                leaf_level: given.leaf_level,
                top_level: given.top_level,
            }
        }
    }

    /// The rows, columns and values of a sparse matrix.
    type Triplets<'py> = (Out<'py, i32, 1>, Out<'py, i32, 1>, Out<'py, f32, 1>);

    fn triplets<'py>(py: Python<'py>, matrix: &Sparse) -> Triplets<'py> {
        let (rows, columns, values): (Vec<_>, Vec<_>, Vec<_>) = ((0..).zip(matrix.rows()))
            .flat_map(|(row, entries)| {
                entries.iter().map(move |&(to, value)| (row, to as i32, value))
            })
            .collect();
        (rows.into_pyarray(py), columns.into_pyarray(py), values.into_pyarray(py))
    }

    fn at<T>(levels: &[T], level: usize) -> PyResult<&T> {
        levels.get(level).ok_or_else(|| PyValueError::new_err(format!("there is no level {level}")))
    }

    #[pyclass(frozen)]
    struct Pyramid(swa::Pyramid);

    impl Pyramid {
        fn table<'py, const N: usize>(
            &self,
            py: Python<'py>,
            level: usize,
            row: impl Fn(&Aggregate) -> [f32; N],
        ) -> PyResult<Out<'py, f32, 2>> {
            let rows: Vec<_> = at(&self.0.levels, level)?.aggregates.iter().map(row).collect();
            Ok(Array2::from(rows).into_pyarray(py))
        }
    }

    #[pymethods]
    impl Pyramid {
        #[new]
        fn new(
            py: Python<'_>,
            channels: PyReadonlyArray3<'_, f32>,
            valid: PyReadonlyArray2<'_, bool>,
            settings: Settings,
        ) -> PyResult<Self> {
            let (channels, valid) = (channels.as_array(), valid.as_array());
            run(py, |context| swa::Pyramid::new(channels, valid, &settings.into(), context))
                .map(Self)
        }

        fn __len__(&self) -> usize {
            self.0.levels.len()
        }

        fn sharpen<'py>(
            &self,
            py: Python<'py>,
            coarse: usize,
            fine: usize,
        ) -> PyResult<Out<'py, u32, 1>> {
            Ok(run(py, |context| self.0.sharpen(coarse, fine, context))?.into_pyarray(py))
        }

        fn means<'py>(&self, py: Python<'py>, level: usize) -> PyResult<Out<'py, f32, 2>> {
            self.table(py, level, |aggregate| aggregate.mean)
        }

        fn textures<'py>(&self, py: Python<'py>, level: usize) -> PyResult<Out<'py, f32, 2>> {
            self.table(py, level, |aggregate| aggregate.texture)
        }

        fn areas<'py>(&self, py: Python<'py>, level: usize) -> PyResult<Out<'py, f32, 1>> {
            let aggregates = at(&self.0.levels, level)?.aggregates.iter();
            Ok(PyArray1::from_iter(py, aggregates.map(|aggregate| aggregate.area)))
        }

        fn internal_weights<'py>(
            &self,
            py: Python<'py>,
            level: usize,
        ) -> PyResult<Out<'py, f32, 1>> {
            let aggregates = at(&self.0.levels, level)?.aggregates.iter();
            Ok(PyArray1::from_iter(py, aggregates.map(|aggregate| aggregate.internal)))
        }

        fn couplings<'py>(&self, py: Python<'py>, level: usize) -> PyResult<Triplets<'py>> {
            Ok(triplets(py, &at(&self.0.levels, level)?.couplings))
        }

        fn interpolation<'py>(&self, py: Python<'py>, level: usize) -> PyResult<Triplets<'py>> {
            Ok(triplets(py, at(&self.0.interpolations, level)?))
        }

        fn pool_pixels<'py>(
            &self,
            py: Python<'py>,
            regions: PyReadonlyArray1<'py, u32>,
        ) -> PyResult<Triplets<'py>> {
            let regions = slice(&regions);
            Ok(triplets(py, &run(py, |context| self.0.pool_pixels(&regions, context))?))
        }
    }
}
