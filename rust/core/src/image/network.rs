//! The layers of small neural networks, in float32.

use fearless_simd::dispatch;
use ndarray::{Array3, ArrayView3, ArrayView4, ArrayViewMut3, Axis};
use rayon::prelude::*;

use crate::base::grid::{ensure_indexable, row_major};
use crate::base::stencil::{LANES, Stencil};
use crate::{Context, Result, ensure};

/// Values of each input plane in one task. Its rows then stay in the second-level cache.
const TASK_SIZE: usize = 1024;

/// A convolution whose input is padded with `(size - 1) / 2` zeros on each side.
pub struct Convolution<'a> {
    /// `(size, size, inputs, outputs)`
    pub kernel: ArrayView4<'a, f32>,
    pub bias: &'a [f32],
    pub stride: usize,
    /// Whether negative results become 0.
    pub rectify: bool,
}

impl Convolution<'_> {
    /// Maps `(inputs, H, W)` planes to `(outputs, H / stride, W / stride)`.
    ///
    /// A `shortcut` is added before rectifying. If it has half the size, each value covers four.
    pub fn apply(
        &self,
        planes: ArrayView3<f32>,
        shortcut: Option<ArrayView3<f32>>,
        context: &Context,
    ) -> Result<Array3<f32>> {
        ensure_indexable("planes", planes.shape())?;
        ensure_indexable("kernel", self.kernel.shape())?;
        let (size, size_across, n_inputs, n_outputs) = self.kernel.dim();
        let (stride, (n_planes, height, width)) = (self.stride, planes.dim());
        ensure!(size == size_across && n_inputs == n_planes, "the kernel does not fit the planes");
        ensure!(self.bias.len() == n_outputs, "each output needs a bias");
        ensure!(matches!((stride, size % 2), (1, 1) | (2, 0)), "odd kernels step 1, even ones 2");
        ensure!(height % stride == 0 && width % stride == 0, "the stride must divide the size");
        let (height, width) = (height / stride, width / stride);
        ensure_indexable("outputs", &[n_outputs, height, width])?;
        let fits = |(count, h, w)| {
            count == n_outputs && [(h, w), (2 * h, 2 * w)].contains(&(height, width))
        };
        ensure!(shortcut.is_none_or(|planes| fits(planes.dim())), "the shortcut does not fit");

        // With each phase of the stride in a plane of its own, every tap is one offset.
        let reach = (size - 1) / stride;
        let rows_per_task =
            height.div_ceil(height.div_ceil((TASK_SIZE / width).max(4)).next_multiple_of(2));
        let layout = Layout::new(stride, (size - 1) / 2, width + reach, rows_per_task + reach);
        let taps: Vec<_> = ndarray::indices((n_inputs, size, size)).into_iter().collect();
        let offsets = taps.iter().map(|&(input, y, x)| layout.offset(input, y, x)).collect();
        let kernel = row_major(self.kernel);
        let stencil = Stencil::new(offsets, self.bias.to_vec(), |output, tap| {
            let (input, y, x) = taps[tap];
            kernel[((y * size + x) * n_inputs + input) * n_outputs + output]
        });

        let planes = planes.as_standard_layout();
        let shortcut = shortcut.as_ref().map(|planes| planes.as_standard_layout());
        let mut outputs = Array3::zeros((n_outputs, height, width));
        let tasks = outputs.axis_chunks_iter_mut(Axis(1), rows_per_task).into_par_iter();
        tasks.enumerate().try_for_each_init(
            <[Vec<f32>; 2]>::default,
            |[padded, sums], (task, rows)| {
                let top = task * rows_per_task;
                let run = (rows.shape()[1] * layout.width).next_multiple_of(LANES);
                sums.resize(n_outputs * run, 0.0);
                layout.fill(padded, planes.view(), top);
                stencil.apply(context.level, padded, sums);
                let shortcut = shortcut.as_ref().map(|planes| planes.view());
                dispatch!(context.level, _ => self.finish(sums, layout.width, shortcut, top, rows));
                context.check()
            },
        )?;
        Ok(outputs)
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
                    None => {}
                }
                for (value, sum) in row.iter_mut().zip(sums) {
                    *value = (*value + sum).max(floor);
                }
            }
        }
    }
}

#[inline(always)]
fn row_of(planes: ArrayView3<'_, f32>, index: usize, y: usize) -> &[f32] {
    let (_, height, width) = planes.dim();
    &planes.to_slice().expect("planes are row-major")[(index * height + y) * width..][..width]
}

/// Where a task keeps its padded copy of the input.
struct Layout {
    stride: usize,
    padding: usize,
    width: usize,
    height: usize,
    plane_len: usize,
}

impl Layout {
    fn new(stride: usize, padding: usize, width: usize, height: usize) -> Self {
        // An odd number of cache lines keeps the planes from competing for the same cache sets.
        let plane_len = ((width * height).div_ceil(LANES) | 1) * LANES;
        Self { stride, padding, width, height, plane_len }
    }

    /// Of the padded input at `(y, x)`.
    fn offset(&self, input: usize, y: usize, x: usize) -> usize {
        let stride = self.stride;
        let plane = (input * stride + y % stride) * stride + x % stride;
        plane * self.plane_len + y / stride * self.width + x / stride
    }

    /// Copies the input rows that output rows from `top` need.
    fn fill(&self, padded: &mut Vec<f32>, planes: ArrayView3<f32>, top: usize) {
        let (count, height, _) = planes.dim();
        // The padding columns are never written, so they stay 0 from task to task.
        padded.resize(count * self.stride.pow(2) * self.plane_len + self.width + LANES, 0.0);
        for (input, y) in ndarray::indices((count, self.height * self.stride)) {
            let source = (top * self.stride + y).checked_sub(self.padding).filter(|&y| y < height);
            for x in 0..self.stride {
                let target = &mut padded[self.offset(input, y, x + self.padding)..];
                let target = &mut target[..planes.shape()[2] / self.stride];
                match source.map(|y| row_of(planes, input, y)) {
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
