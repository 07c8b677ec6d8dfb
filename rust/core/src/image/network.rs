//! Small convolutional networks, given as lists of layers and run in float32.
//!
//! Stacks of planes are numbered: first the network's inputs, then each layer's result.

mod convolution;
mod window;
mod winograd;

use std::mem::replace;

use ndarray::{Array3, ArrayView3, Axis, CowArray, Ix3, s};

pub use self::convolution::Convolution;
pub use self::window::Padding;
use crate::base::grid::ensure_indexable;
use crate::{Context, Result, ensure};

pub struct Layer {
    pub convolution: Convolution,
    /// The stack that is convolved.
    pub source: usize,
    /// A stack to add before rectifying, of the result's size or half of it.
    pub shortcut: Option<usize>,
}

pub struct Output {
    pub source: usize,
    /// Whether each four channels become the 2 x 2 phases of one plane of twice the size.
    pub shuffle: bool,
}

pub struct Network {
    input_channels: Vec<usize>,
    layers: Vec<Layer>,
    outputs: Vec<Output>,
    /// For each layer, the stacks that nothing needs after it.
    expiring: Vec<Vec<usize>>,
}

impl Network {
    /// Checks that each layer reads earlier stacks, and that all channel counts agree.
    pub fn new(
        input_channels: Vec<usize>,
        layers: Vec<Layer>,
        outputs: Vec<Output>,
    ) -> Result<Self> {
        let mut channels = input_channels.clone();
        let mut last_uses = vec![None; channels.len()];
        for (index, &Layer { ref convolution, source, shortcut }) in layers.iter().enumerate() {
            let reads =
                [(Some(source), convolution.n_inputs()), (shortcut, convolution.n_outputs())];
            for (stack, count) in reads {
                let Some(stack) = stack else { continue };
                let fits = channels.get(stack) == Some(&count);
                ensure!(fits, "layer {index} needs an earlier stack of {count} channels");
                last_uses[stack] = Some(index);
            }
            channels.push(convolution.n_outputs());
            last_uses.push(Some(index));
        }
        for &Output { source, shuffle } in &outputs {
            ensure!(source < channels.len(), "an output names no stack");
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
        let finish = |&Output { source, shuffle }| {
            interleaved(stacks[source].view(), if shuffle { 2 } else { 1 }, context)
        };
        self.outputs.iter().map(finish).collect()
    }
}

/// Interleaves `(n n C, H, W)` planes into `(C, n H, n W)`.
fn interleaved(phases: ArrayView3<f32>, n: usize, context: &Context) -> Result<Array3<f32>> {
    let (count, height, width) = phases.dim();
    let mut planes = context.zeros((count / (n * n), n * height, n * width));
    let step = context.task_size(phases.len()).div_ceil(count * width);
    let strips = planes.axis_chunks_iter_mut(Axis(1), n * step);
    context.for_each(
        strips.zip(phases.axis_chunks_iter(Axis(1), step)),
        |(mut strip, phases)| {
            for (index, phase) in phases.outer_iter().enumerate() {
                strip
                    .slice_mut(s![index / (n * n), index / n % n..;n, index % n..;n])
                    .assign(&phase);
            }
        },
    )?;
    Ok(planes)
}
