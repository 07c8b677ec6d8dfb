//! Bindings of `hierseg_core::image::network`.

use hierseg_core::image::network::{self, Layer, Output, Padding};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray3, PyReadonlyArray4};
use pyo3::prelude::*;

use crate::base::convert::Out;
use crate::base::runtime::{run, run_sized};

/// The fields of a `Layer`, in order.
type LayerParts<'py> = (
    PyReadonlyArray4<'py, f32>,
    PyReadonlyArray1<'py, f32>,
    usize,
    bool,
    usize,
    Option<usize>,
    Option<PyReadonlyArray1<'py, f32>>,
);

fn to_layer<'a>(parts: &'a LayerParts<'_>) -> Layer<'a> {
    let &(ref kernel, ref bias, stride, rectify, source, shortcut, ref peaks) = parts;
    let peaks = peaks.as_ref().map(|peaks| peaks.as_array());
    let (kernel, bias) = (kernel.as_array(), bias.as_array());
    Layer { kernel, bias, stride, rectify, source, shortcut, peaks }
}

#[pyclass(frozen)]
pub struct Network(pub network::Network);

#[pymethods]
impl Network {
    #[new]
    fn new(
        py: Python<'_>,
        input_channels: Vec<usize>,
        layers: Vec<LayerParts<'_>>,
        outputs: Vec<(usize, bool)>,
        reflect: bool,
    ) -> PyResult<Self> {
        let padding = if reflect { Padding::Reflect } else { Padding::Zeros };
        let layers: Vec<_> = layers.iter().map(to_layer).collect();
        let outputs = outputs.into_iter().map(|(source, shuffle)| Output { source, shuffle });
        let size = layers.iter().map(|layer| layer.kernel.len()).sum();
        run_sized(py, size, |context| {
            network::Network::new(input_channels, &layers, outputs.collect(), padding, context)
        })
        .map(Self)
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        inputs: Vec<PyReadonlyArray3<'py, f32>>,
    ) -> PyResult<Vec<Out<'py, f32, 3>>> {
        let inputs: Vec<_> = inputs.iter().map(|planes| planes.as_array()).collect();
        let outputs = run(py, |context| self.0.run(&inputs, context))?;
        Ok(outputs.into_iter().map(|planes| planes.into_pyarray(py)).collect())
    }
}
