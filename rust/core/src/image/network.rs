//! Small convolutional networks, given as lists of layers and run in float32 or in bytes.
//!
//! Stacks of planes are numbered: first the network's inputs, then each layer's result.

mod bytes;
mod convolution;
mod ending;
mod window;
mod winograd;

use std::mem::replace;

use ndarray::{Array3, ArrayView1, ArrayView3, ArrayView4, CowArray, Ix3};

use self::bytes::{MAX_BYTE, QUAD};
use self::convolution::{Convolution, Steps};
pub use self::window::Padding;
use crate::base::grid::ensure_indexable;
use crate::{Context, Result, ensure};

pub struct Layer<'a> {
    /// `(size, size, inputs, outputs)`
    pub kernel: ArrayView4<'a, f32>,
    pub bias: ArrayView1<'a, f32>,
    pub stride: usize,
    /// Whether negative results become 0.
    pub rectify: bool,
    /// The stack that is convolved.
    pub source: usize,
    /// A stack to add before rectifying, of the result's size or half of it.
    pub shortcut: Option<usize>,
    /// The most that each channel can hold, if the result is to be kept in bytes.
    pub peaks: Option<ArrayView1<'a, f32>>,
}

impl Layer<'_> {
    fn steps(&self) -> Result<Option<Vec<f32>>> {
        let Some(peaks) = self.peaks else { return Ok(None) };
        let fits = peaks.len() == self.kernel.dim().3 && peaks.len().is_multiple_of(QUAD);
        ensure!(fits && self.rectify, "peaks need a rectified layer, with channels in fours");
        ensure!(peaks.iter().all(|peak| *peak > 0.0), "peaks must be above 0");
        Ok(Some(peaks.iter().map(|peak| peak / MAX_BYTE).collect()))
    }
}

/// A layer that is ready to run.
struct Packed {
    convolution: Convolution,
    source: usize,
    shortcut: Option<usize>,
}

pub struct Output {
    pub source: usize,
    /// Whether each four channels become the 2 x 2 phases of one plane of twice the size.
    pub shuffle: bool,
}

pub struct Network {
    input_channels: Vec<usize>,
    layers: Vec<Packed>,
    outputs: Vec<Output>,
    /// For each layer, the stacks that nothing needs after it.
    expiring: Vec<Vec<usize>>,
}

impl Network {
    /// Checks that each layer reads earlier stacks, and that all channel counts agree.
    pub fn new(
        input_channels: Vec<usize>,
        layers: &[Layer],
        outputs: Vec<Output>,
        padding: Padding,
        context: &Context,
    ) -> Result<Self> {
        let mut channels = input_channels.clone();
        let mut last_uses = vec![None; channels.len()];
        let mut steps = vec![None; channels.len()];
        for (index, layer) in layers.iter().enumerate() {
            ensure_indexable("kernel", layer.kernel.shape())?;
            let (.., n_inputs, n_outputs) = layer.kernel.dim();
            let reads = [(Some(layer.source), n_inputs), (layer.shortcut, n_outputs)];
            for (stack, count) in reads {
                let Some(stack) = stack else { continue };
                let fits = channels.get(stack) == Some(&count);
                ensure!(fits, "layer {index} needs an earlier stack of {count} channels");
                last_uses[stack] = Some(index);
            }
            channels.push(n_outputs);
            steps.push(layer.steps()?);
            last_uses.push(Some(index));
        }
        for &Output { source, shuffle } in &outputs {
            ensure!(source < channels.len(), "an output names no stack");
            ensure!(steps[source].is_none(), "a layer with peaks cannot be an output");
            ensure!(
                !shuffle || channels[source].is_multiple_of(4),
                "a shuffle takes channels in fours"
            );
            last_uses[source] = None;
        }
        let mut expiring = vec![vec![]; layers.len()];
        for (stack, last_use) in last_uses.into_iter().enumerate() {
            if let Some(layer) = last_use {
                expiring[layer].push(stack);
            }
        }
        let results = &steps[input_channels.len()..];
        let layers = context.try_map(layers.iter().zip(results), |(layer, result)| {
            let &Layer { source, shortcut, .. } = layer;
            let steps = Steps {
                source: steps[source].as_deref(),
                shortcut: shortcut.and_then(|stack| steps[stack].as_deref()),
                result: result.as_deref(),
            };
            Ok(Packed { convolution: Convolution::new(layer, steps, padding)?, source, shortcut })
        })?;
        Ok(Self { input_channels, layers, outputs, expiring })
    }

    /// Maps a `(channels, rows, columns)` stack for each input to one for each output.
    pub fn run(&self, inputs: &[ArrayView3<f32>], context: &Context) -> Result<Vec<Array3<f32>>> {
        let channels = inputs.iter().map(|planes| planes.dim().0);
        ensure!(
            channels.eq(self.input_channels.iter().copied()),
            "the network takes inputs of {:?} channels",
            self.input_channels
        );
        inputs.iter().try_for_each(|planes| ensure_indexable("an input", planes.shape()))?;

        let mut stacks: Vec<_> = inputs.iter().map(|planes| planes.as_standard_layout()).collect();
        let mut expired: Vec<CowArray<f32, Ix3>> = vec![];
        let nothing = || Array3::zeros((0, 0, 0)).into();
        for (layer, expiring) in self.layers.iter().zip(&self.expiring) {
            let source = stacks[layer.source].view();
            let shortcut = layer.shortcut.map(|stack| stacks[stack].view());
            let shape = layer.convolution.shape_for(source.dim(), shortcut.map(|s| s.dim()))?;
            // A stack that the last layer read is still in cache, and needs no zeroing.
            let spare = expired.into_iter().find(|stack| stack.is_owned() && stack.dim() == shape);
            let mut result = spare.unwrap_or_else(|| context.zeros(shape).into());
            layer.convolution.apply(source, shortcut, result.view_mut(), context)?;
            stacks.push(result);
            expired =
                expiring.iter().map(|&stack| replace(&mut stacks[stack], nothing())).collect();
        }
        let mut results = vec![];
        for (index, &Output { source, shuffle }) in self.outputs.iter().enumerate() {
            let is_needed = self.outputs[index + 1..].iter().any(|later| later.source == source);
            results.push(match (shuffle, is_needed) {
                (true, _) => interleaved(stacks[source].view(), context)?,
                (false, true) => stacks[source].to_owned(),
                (false, false) => replace(&mut stacks[source], nothing()).into_owned(),
            });
        }
        Ok(results)
    }
}

/// Interleaves row-major `(4 C, H, W)` planes into `(C, 2 H, 2 W)`.
fn interleaved(phases: ArrayView3<f32>, context: &Context) -> Result<Array3<f32>> {
    let (count, height, width) = phases.dim();
    let values = phases.to_slice().expect("planes are row-major");
    let mut planes = context.zeros((count / 4, 2 * height, 2 * width));
    let step = context.task_size(4 * phases.len()).div_ceil(2 * width);
    let strips = planes.as_slice_mut().expect("a new array").chunks_mut(2 * width * step);
    context.for_each(strips.enumerate(), |(strip, rows)| {
        for (index, row) in (strip * step..).zip(rows.chunks_mut(2 * width)) {
            let (plane, y) = (index / (2 * height), index % (2 * height));
            let [evens, odds] =
                [0, 1].map(|x| &values[((4 * plane + y % 2 * 2 + x) * height + y / 2) * width..]);
            for (pair, (&even, &odd)) in
                row.as_chunks_mut().0.iter_mut().zip(evens.iter().zip(odds))
            {
                *pair = [even, odd];
            }
        }
    })?;
    Ok(planes)
}
