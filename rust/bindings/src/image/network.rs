//! Bindings of `hierseg_core::image::network`.

use hierseg_core::Result;
use hierseg_core::image::network::{self, Convolution, Layer, Output, Padding};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray3, PyReadonlyArray4};
use pyo3::prelude::*;

use crate::base::convert::{Out, slice};
use crate::base::runtime::{raise, run};

/// Kernel, bias, stride, whether to rectify, source and shortcut.
type LayerParts<'py> =
    (PyReadonlyArray4<'py, f32>, PyReadonlyArray1<'py, f32>, usize, bool, usize, Option<usize>);

fn to_layer(
    (kernel, bias, stride, rectify, source, shortcut): LayerParts<'_>,
    padding: Padding,
) -> Result<Layer> {
    let convolution = Convolution::new(kernel.as_array(), &slice(&bias), stride, padding, rectify)?;
    Ok(Layer { convolution, source, shortcut })
}

#[pyclass(frozen)]
pub struct Network(network::Network);

#[pymethods]
impl Network {
    #[new]
    fn new(
        input_channels: Vec<usize>,
        layers: Vec<LayerParts<'_>>,
        outputs: Vec<(usize, bool)>,
        reflect: bool,
    ) -> PyResult<Self> {
        let padding = if reflect { Padding::Reflect } else { Padding::Zeros };
        let layers = raise(layers.into_iter().map(|parts| to_layer(parts, padding)).collect())?;
        let outputs = outputs.into_iter().map(|(source, shuffle)| Output { source, shuffle });
        raise(network::Network::new(input_channels, layers, outputs.collect())).map(Self)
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
