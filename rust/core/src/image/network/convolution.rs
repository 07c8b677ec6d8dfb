//! The one kind of layer: a convolution, a shortcut and a rectifier, fused.

use fearless_simd::dispatch;
use ndarray::{ArrayView3, ArrayView4, ArrayViewMut3, Axis};
use rayon::prelude::*;

use crate::base::grid::ensure_indexable;
use crate::base::stencil::{LANES, Stencil};
use crate::{Context, Result, ensure};

/// `(channels, rows, columns)`
type Shape = (usize, usize, usize);

/// Values of each input plane in one task. Its rows then stay in the second-level cache.
const TASK_SIZE: usize = 1024;

/// What a convolution sees beyond its input.
#[derive(Clone, Copy, PartialEq)]
pub enum Padding {
    Zeros,
    /// The input, mirrored about its outermost values.
    Reflect,
}

impl Padding {
    /// The index in `0..len` whose value lies at `index`, unless that is a zero.
    fn source(self, index: isize, len: usize) -> Option<usize> {
        if (0..len as isize).contains(&index) {
            return Some(index as usize);
        }
        let period = (2 * len - 2).max(1);
        let folded = index.unsigned_abs() % period;
        (self == Self::Reflect).then_some(folded.min(period - folded))
    }
}

/// A convolution whose input is padded by `(size - 1) / 2` on each side.
pub struct Convolution {
    /// The packed weights. Their offsets depend on the planes' width, so each call sets them.
    stencil: Stencil,
    n_inputs: usize,
    size: usize,
    stride: usize,
    padding: Padding,
    rectify: bool,
}

impl Convolution {
    /// Packs a `(size, size, inputs, outputs)` kernel. With `rectify`, negative results become 0.
    pub fn new(
        kernel: ArrayView4<f32>,
        bias: &[f32],
        stride: usize,
        padding: Padding,
        rectify: bool,
    ) -> Result<Self> {
        ensure_indexable("kernel", kernel.shape())?;
        let (size, size_across, n_inputs, n_outputs) = kernel.dim();
        ensure!(size == size_across, "a kernel must be square");
        ensure!(bias.len() == n_outputs, "each output needs a bias");
        ensure!(matches!((stride, size % 2), (1, 1) | (2, 0)), "odd kernels step 1, even ones 2");
        let taps: Vec<_> = taps(n_inputs, size).collect();
        let stencil = Stencil::new(vec![0; taps.len()], bias.to_vec(), |output, tap| {
            let (input, y, x) = taps[tap];
            kernel[[y, x, input, output]]
        });
        Ok(Self { stencil, n_inputs, size, stride, padding, rectify })
    }

    pub(super) fn n_inputs(&self) -> usize {
        self.n_inputs
    }

    pub(super) fn n_outputs(&self) -> usize {
        self.stencil.n_outputs()
    }

    /// The shape of the result for planes of a shape, if they and the shortcut fit.
    pub(super) fn shape_for(&self, planes: Shape, shortcut: Option<Shape>) -> Result<Shape> {
        let (stride, (_, height, width)) = (self.stride, planes);
        ensure!(height % stride == 0 && width % stride == 0, "the stride must divide the size");
        let (height, width) = (height / stride, width / stride);
        ensure_indexable("a layer", &[self.n_outputs(), height, width])?;
        let fits = |(_, h, w)| [(h, w), (2 * h, 2 * w)].contains(&(height, width));
        ensure!(shortcut.is_none_or(fits), "a shortcut must have its layer's size, or half of it");
        Ok((self.n_outputs(), height, width))
    }

    /// Overwrites `outputs`, whose shape is that of [`Self::shape_for`]. All are row-major.
    ///
    /// A `shortcut` is added before rectifying. If it has half the size, each value covers four.
    pub(super) fn apply(
        &self,
        planes: ArrayView3<f32>,
        shortcut: Option<ArrayView3<f32>>,
        mut outputs: ArrayViewMut3<f32>,
        context: &Context,
    ) -> Result<()> {
        let (size, stride, (n_outputs, height, width)) = (self.size, self.stride, outputs.dim());
        // With each phase of the stride in a plane of its own, every tap is one offset.
        let reach = (size - 1) / stride;
        let rows_per_task =
            height.div_ceil(height.div_ceil((TASK_SIZE / width).max(4)).next_multiple_of(2));
        let layout = Layout::new(stride, (size - 1) / 2, width + reach, rows_per_task + reach);
        let offsets = taps(self.n_inputs, size).map(|(input, y, x)| layout.offset(input, y, x));
        let stencil = self.stencil.with_offsets(offsets.collect());

        let tasks = outputs.axis_chunks_iter_mut(Axis(1), rows_per_task).into_par_iter();
        tasks.enumerate().try_for_each_init(
            <[Vec<f32>; 2]>::default,
            |[padded, sums], (task, rows)| {
                let top = task * rows_per_task;
                let run = (rows.shape()[1] * layout.width).next_multiple_of(LANES);
                sums.resize(n_outputs * run, 0.0);
                layout.fill(padded, planes, top, self.padding);
                stencil.apply(context.level, padded, sums);
                dispatch!(context.level, _ => self.finish(sums, layout.width, shortcut, top, rows));
                context.check()
            },
        )
    }

    /// Drops the padding columns from `sums`, adds the shortcut and rectifies.
    #[inline(always)]
    fn finish(
        &self,
        sums: &[f32],
        stride: usize,
        shortcut: Option<ArrayView3<f32>>,
        top: usize,
        mut outputs: ArrayViewMut3<f32>,
    ) {
        let floor = if self.rectify { 0.0 } else { f32::NEG_INFINITY };
        let (count, _, width) = outputs.dim();
        let planes = outputs.outer_iter_mut().zip(sums.chunks(sums.len() / count));
        for (index, (plane, sums)) in planes.enumerate() {
            let rows = plane.into_slice().expect("outputs are row-major").chunks_mut(width);
            for (y, (row, sums)) in (top..).zip(rows.zip(sums.chunks(stride))) {
                match shortcut {
                    Some(full) if full.shape()[2] == width => {
                        row.copy_from_slice(row_of(full, index, y));
                    }
                    Some(half) => {
                        let pairs = row.as_chunks_mut::<2>().0.iter_mut();
                        pairs.zip(row_of(half, index, y / 2)).for_each(|(pair, &v)| *pair = [v; 2]);
                    }
                    None => row.fill(0.0),
                }
                for (value, sum) in row.iter_mut().zip(sums) {
                    *value = (*value + sum).max(floor);
                }
            }
        }
    }
}

/// The `(input, y, x)` of each weight of an output, in the order in which they are summed.
fn taps(n_inputs: usize, size: usize) -> impl Iterator<Item = (usize, usize, usize)> {
    ndarray::indices((n_inputs, size, size)).into_iter()
}

#[inline(always)]
fn row_of(planes: ArrayView3<'_, f32>, index: usize, y: usize) -> &[f32] {
    let (_, height, width) = planes.dim();
    &planes.to_slice().expect("planes are row-major")[(index * height + y) * width..][..width]
}

/// Where a task keeps its padded copy of the input.
struct Layout {
    stride: usize,
    margin: usize,
    width: usize,
    height: usize,
    plane_len: usize,
}

impl Layout {
    fn new(stride: usize, margin: usize, width: usize, height: usize) -> Self {
        // An odd number of cache lines keeps the planes from competing for the same cache sets.
        let plane_len = ((width * height).div_ceil(LANES) | 1) * LANES;
        Self { stride, margin, width, height, plane_len }
    }

    /// Of the padded input at `(y, x)`.
    fn offset(&self, input: usize, y: usize, x: usize) -> usize {
        let stride = self.stride;
        let plane = (input * stride + y % stride) * stride + x % stride;
        plane * self.plane_len + y / stride * self.width + x / stride
    }

    /// Copies the input rows that output rows from `top` need.
    fn fill(&self, padded: &mut Vec<f32>, planes: ArrayView3<f32>, top: usize, padding: Padding) {
        let (count, height, width) = planes.dim();
        let source = |index: usize, len| padding.source(index as isize - self.margin as isize, len);
        // Columns of zeros are never written, so they stay from task to task.
        let margins: Vec<_> = ((0..self.margin)
            .chain(self.margin + width..2 * self.margin + width))
        .filter_map(|x| Some((self.offset(0, 0, x), source(x, width)?)))
        .collect();
        padded.resize(count * self.stride.pow(2) * self.plane_len + self.width + LANES, 0.0);
        for (input, y) in ndarray::indices((count, self.height * self.stride)) {
            let row = source(top * self.stride + y, height).map(|y| row_of(planes, input, y));
            if let Some(row) = row {
                let target = &mut padded[self.offset(input, y, 0)..];
                margins.iter().for_each(|&(offset, x)| target[offset] = row[x]);
            }
            for x in 0..self.stride {
                let target = &mut padded[self.offset(input, y, x + self.margin)..];
                let target = &mut target[..width / self.stride];
                match row {
                    None => target.fill(0.0),
                    Some(row) if self.stride == 1 => target.copy_from_slice(row),
                    Some(row) => {
                        let pairs = row.as_chunks::<2>().0;
                        target.iter_mut().zip(pairs).for_each(|(v, pair)| *v = pair[x % 2]);
                    }
                }
            }
        }
    }
}
