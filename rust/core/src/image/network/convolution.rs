//! The one kind of layer: a convolution, a shortcut and a rectifier, fused.

use std::cell::Cell;
use std::sync::Arc;

use fearless_simd::dispatch;
use ndarray::{ArrayView3, ArrayView4, ArrayViewMut3, Axis};

use super::Layer;
use super::bytes::{MAX_PRODUCTS, rounded_kernel};
use super::ending::{Channel, Ending, Sums};
use super::window::{Padding, Window, odd_lines};
use super::winograd::{self, BAND, POINTS};
use crate::base::grid::ensure_indexable;
use crate::base::stencil::{LANES, Stencil};
use crate::{Context, Result, ensure};

/// `(channels, rows, columns)`
type Shape = (usize, usize, usize);

/// Values of each plane in one task. Its rows then stay in the second-level cache.
const TASK_SIZE: usize = 1024;
/// The most values of scratch space that a thread keeps.
const MAX_SCRATCH: usize = 1 << 20;

thread_local! {
    static SCRATCH: Cell<Vec<f32>> = const { Cell::new(Vec::new()) };
}

/// A convolution whose input is padded by `(size - 1) / 2` on each side.
pub struct Convolution {
    /// The packed weights: one stencil, or one for each of Winograd's points.
    /// Their offsets depend on the planes' width, so each call sets them.
    stencils: Vec<Stencil>,
    n_planes: usize,
    reads_quads: bool,
    size: usize,
    stride: usize,
    padding: Padding,
    ending: Ending,
}

/// What one step of each channel stands for, in those stacks of a layer that hold bytes.
pub struct Steps<'a> {
    pub source: Option<&'a [f32]>,
    pub shortcut: Option<&'a [f32]>,
    pub result: Option<&'a [f32]>,
}

impl Convolution {
    /// Packs the weights of a layer, which must have as many channels as its `steps`.
    pub fn new(layer: &Layer, steps: Steps, padding: Padding) -> Result<Self> {
        let &Layer { kernel, bias, stride, .. } = layer;
        let (size, size_across, n_inputs, n_outputs) = kernel.dim();
        ensure!(size == size_across, "a kernel must be square");
        ensure!(bias.len() == n_outputs, "each output needs a bias");
        ensure!(matches!((stride, size % 2), (1, 1) | (2, 0)), "odd kernels step 1, even ones 2");
        let (stencils, n_planes, units) = match steps.source {
            Some(steps) => {
                ensure!(size * size * n_inputs <= MAX_PRODUCTS, "a kernel is too large for bytes");
                let (quads, units) = rounded_kernel(kernel, steps);
                (vec![stencil(quads.view())], quads.dim().2, Some(units))
            }
            None if size == 3 => {
                let at_point = |point| stencil(winograd::kernel_at(point, kernel).view());
                ((0..POINTS).map(at_point).collect(), n_inputs, None)
            }
            None => (vec![stencil(kernel)], n_inputs, None),
        };
        let channel = |index: usize| {
            let [unit, added, step] = [units.as_deref(), steps.shortcut, steps.result]
                .map(|each| each.map_or(1.0, |each| each[index]));
            Channel { gain: unit / step, bias: bias[index] / step, shortcut_gain: added / step }
        };
        let ending = Ending {
            channels: (0..n_outputs).map(channel).collect(),
            floor: if layer.rectify { 0.0 } else { f32::NEG_INFINITY },
            adds_quads: steps.shortcut.is_some(),
            gives_quads: steps.result.is_some(),
        };
        let reads_quads = steps.source.is_some();
        Ok(Self { stencils, n_planes, reads_quads, size, stride, padding, ending })
    }

    /// The shape of the result for planes of a shape, if they and the shortcut fit.
    ///
    /// A single row stays one. Where it is reflected, it stands for any number of equal rows.
    pub fn shape_for(&self, planes: Shape, shortcut: Option<Shape>) -> Result<Shape> {
        let (stride, (_, height, width)) = (self.stride, planes);
        let divides = (height == 1 || height % stride == 0) && width % stride == 0;
        ensure!(divides, "the stride must divide the size");
        let (height, width) = (height.div_ceil(stride), width / stride);
        ensure_indexable("a layer", &[self.ending.channels.len(), height, width])?;
        let fits = |(_, h, w)| {
            (h, w) == (height, width)
                || (2 * h, 2 * w) == (height + usize::from(height == 1), width)
        };
        ensure!(shortcut.is_none_or(fits), "a shortcut must have its layer's size, or half of it");
        Ok((self.ending.n_planes(), height, width))
    }

    /// Overwrites `outputs`, whose shape is that of [`Self::shape_for`]. All are row-major.
    pub fn apply(
        &self,
        planes: ArrayView3<f32>,
        shortcut: Option<ArrayView3<f32>>,
        mut outputs: ArrayViewMut3<f32>,
        context: &Context,
    ) -> Result<()> {
        let (_, height, width) = outputs.dim();
        let (band, n_rows) = if self.stencils.len() > 1 { (BAND, 1) } else { (1, self.size) };
        let n_bands = height.div_ceil(band);
        let most = (TASK_SIZE / width).max(BAND).div_ceil(band);
        let per_task = n_bands.div_ceil(n_bands.div_ceil(most).next_multiple_of(2));
        let (shape, steps) = ([planes.dim().1, planes.dim().2], [self.stride * band, self.stride]);
        let window = Window::new(shape, self.size, steps, per_task, self.padding);
        let input_len =
            if band == 1 { window.len() } else { odd_lines(per_task * window.pitch + 2) };
        let offsets = ndarray::indices((self.n_planes, n_rows, self.size))
            .into_iter()
            .map(|(input, y, x)| input * input_len + window.offset(y, x));
        let offsets: Arc<[usize]> = offsets.collect();
        let stencils = self.stencils.iter().map(|one| one.with_offsets(&offsets)).collect();
        let pass = Pass { layer: self, stencils, window, band, input_len, planes, shortcut };

        let tasks = outputs.axis_chunks_iter_mut(Axis(1), per_task * band);
        context.for_each(tasks.enumerate(), |(task, rows)| {
            let mut scratch = SCRATCH.take();
            dispatch!(context.level, _ => pass.run(task * per_task, rows, &mut scratch, context));
            if scratch.len() <= MAX_SCRATCH {
                SCRATCH.set(scratch);
            }
        })
    }
}

/// What the tasks of one call share.
struct Pass<'a, 'b, 'c> {
    layer: &'a Convolution,
    stencils: Vec<Stencil>,
    window: Window,
    /// The rows of the result that one step down gives.
    band: usize,
    /// From one input to the next, in what a stencil reads.
    input_len: usize,
    planes: ArrayView3<'b, f32>,
    shortcut: Option<ArrayView3<'c, f32>>,
}

impl Pass<'_, '_, '_> {
    /// Computes the rows from those of the `first` band on.
    #[inline(always)]
    fn run(
        &self,
        first: usize,
        outputs: ArrayViewMut3<f32>,
        scratch: &mut Vec<f32>,
        context: &Context,
    ) {
        let (window, n_points) = (&self.window, self.stencils.len());
        let n_bands = outputs.dim().1.div_ceil(self.band);
        let run = (n_bands * window.pitch).next_multiple_of(LANES);
        let (point_len, sums_len) =
            (self.layer.n_planes * self.input_len, self.layer.ending.channels.len() * run);
        // Runs are rounded up, and so read past their ends. What they find there is dropped.
        let slack = (window.pitch + 2 * LANES).next_multiple_of(LANES);
        let inputs_len = n_points * point_len + slack;
        let scratch = aligned(scratch, inputs_len + n_points * sums_len + window.len() + slack);
        let (inputs, scratch) = scratch.split_at_mut(inputs_len);
        let (sums, staged) = scratch.split_at_mut(n_points * sums_len);

        let rows = window.rows(first, n_bands);
        let starts = std::array::from_fn(|y| window.offset(y, 0));
        for (input, plane) in self.planes.outer_iter().enumerate() {
            let plane = plane.to_slice().expect("planes are row-major");
            let target = &mut inputs[input * self.input_len..];
            if n_points == 1 {
                window.fill(target, plane, &rows);
            } else {
                window.fill(staged, plane, &rows);
                winograd::spread_runs(staged, starts, run, target, point_len);
            }
        }
        for (point, sums) in sums.chunks_mut(sums_len).enumerate() {
            let (stencil, source) = (&self.stencils[point], &inputs[point * point_len..]);
            if self.layer.reads_quads {
                stencil.apply_to_bytes(context, source, sums);
            } else {
                stencil.apply(context.level, source, sums);
            }
        }
        if n_points > 1 {
            winograd::gather_runs(sums);
        }
        let starts =
            (0..outputs.dim().1).map(|y| y % self.band * sums_len + y / self.band * window.pitch);
        let starts = &Vec::from_iter(starts);
        let sums = Sums { values: sums, starts, step: run, top: first * self.band };
        self.layer.ending.apply(sums, self.shortcut, outputs);
    }
}

/// Returns `len` values of the buffer, whatever they hold, from the start of a cache line.
fn aligned(buffer: &mut Vec<f32>, len: usize) -> &mut [f32] {
    buffer.resize(buffer.len().max(len + LANES), 0.0);
    let skipped = buffer.as_ptr().align_offset(size_of::<[f32; LANES]>()).min(LANES);
    &mut buffer[skipped..][..len]
}

/// Packs a `(rows, columns, inputs, outputs)` kernel, to be summed by input, row and column.
fn stencil(kernel: ArrayView4<f32>) -> Stencil {
    let (height, width, n_inputs, n_outputs) = kernel.dim();
    let taps = Vec::from_iter(ndarray::indices((n_inputs, height, width)));
    Stencil::new(vec![0; taps.len()], vec![0.0; n_outputs], |output, tap| {
        let (input, y, x) = taps[tap];
        kernel[[y, x, input, output]]
    })
}
