//! Bindings of `hierseg_core::contours::cues`.

use hierseg_core::contours::cues::{self, Cue, Split};
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::base::convert::Out;
use crate::base::runtime::run;

/// Labels; or measurements, with their lowest and highest value and the width of a bin.
#[derive(FromPyObject)]
pub enum Channel<'py> {
    Labels(PyReadonlyArray2<'py, u8>),
    Measurements(PyReadonlyArray2<'py, f32>, f32, f32, f32),
}

impl Channel<'_> {
    fn view(&self) -> cues::Channel<'_> {
        match *self {
            Self::Labels(ref labels) => cues::Channel::Labels(labels.as_array()),
            Self::Measurements(ref values, low, high, bin_width) => {
                cues::Channel::Measurements { values: values.as_array(), low, high, bin_width }
            }
        }
    }
}

#[pyfunction]
pub fn histogram_gradient<'py>(
    py: Python<'py>,
    channel: Channel<'py>,
    radius: f32,
    n_orientations: Option<usize>,
) -> PyResult<Out<'py, f32, 3>> {
    let (channel, split) = (channel.view(), n_orientations.map_or(Split::Ring, Split::Lines));
    let gradient = run(py, |context| cues::histogram_gradient(channel, radius, split, context))?;
    Ok(gradient.into_pyarray(py))
}

#[pyfunction]
pub fn weighted_cues<'py>(
    py: Python<'py>,
    channels: Vec<Channel<'py>>,
    cues: Vec<(usize, f32, usize)>,
    weights: PyReadonlyArray2<'py, f32>,
    n_orientations: usize,
) -> PyResult<Vec<Out<'py, f32, 3>>> {
    let (channels, weights) =
        (Vec::from_iter(channels.iter().map(Channel::view)), weights.as_array());
    let cue = |(channel, radius, halvings)| Cue { channel, radius, halvings };
    let cues: Vec<_> = cues.into_iter().map(cue).collect();
    let sums =
        run(py, |context| cues::weighted_cues(&channels, &cues, weights, n_orientations, context))?;
    Ok(sums.into_iter().map(|sum| sum.into_pyarray(py)).collect())
}
