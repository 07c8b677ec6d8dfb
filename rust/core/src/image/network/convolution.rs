//! The one kind of layer: a convolution, a shortcut and a rectifier, fused.

use std::cell::Cell;
use std::sync::Arc;

use fearless_simd::dispatch;
use ndarray::{ArrayView3, ArrayView4, ArrayViewMut3, Axis};

use super::window::{Padding, Window, odd_lines};
use super::winograd::{self, BAND, FLAT_POINT, POINTS};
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
    /// The packed weights: one stencil, or for a size of 3, one for each of Winograd's points.
    /// Their offsets depend on the planes' width, so each call sets them.
    stencils: Vec<Stencil>,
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
        let at_point = |point| {
            let bias = if point == FLAT_POINT { bias.to_vec() } else { vec![0.0; n_outputs] };
            Stencil::new(vec![0; taps.len()], bias, |output, tap| {
                let (input, _, x) = taps[tap];
                winograd::weight(point, [0, 1, 2].map(|y| kernel[[y, x, input, output]]))
            })
        };
        let stencils = if size == 3 {
            (0..POINTS).map(at_point).collect()
        } else {
            vec![Stencil::new(vec![0; taps.len()], bias.to_vec(), |output, tap| {
                let (input, y, x) = taps[tap];
                kernel[[y, x, input, output]]
            })]
        };
        Ok(Self { stencils, n_inputs, size, stride, padding, rectify })
    }

    pub(super) fn n_inputs(&self) -> usize {
        self.n_inputs
    }

    pub(super) fn n_outputs(&self) -> usize {
        self.stencils[0].n_outputs()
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
        let (_, height, width) = outputs.dim();
        let band = if self.size == 3 { BAND } else { 1 };
        let n_bands = height.div_ceil(band);
        let most = (TASK_SIZE / width).max(BAND).div_ceil(band);
        let per_task = n_bands.div_ceil(n_bands.div_ceil(most).next_multiple_of(2));
        let (shape, steps) = ([planes.dim().1, planes.dim().2], [self.stride * band, self.stride]);
        let window = Window::new(shape, self.size, steps, per_task, self.padding);
        let input_len =
            if band == 1 { window.len() } else { odd_lines(per_task * window.pitch + 2) };
        let offsets = taps(self.n_inputs, self.size)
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
        let (point_len, sums_len) = (self.layer.n_inputs * self.input_len, outputs.dim().0 * run);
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
            self.stencils[point].apply(context.level, &inputs[point * point_len..], sums);
        }
        if n_points > 1 {
            winograd::gather_runs(sums);
        }
        let starts =
            (0..outputs.dim().1).map(|y| y % self.band * sums_len + y / self.band * window.pitch);
        self.finish(sums, &Vec::from_iter(starts), run, first * self.band, outputs);
    }

    /// Takes each row from its start in the `sums`, adds the shortcut and rectifies.
    #[inline(always)]
    fn finish(
        &self,
        sums: &[f32],
        starts: &[usize],
        run: usize,
        top: usize,
        mut outputs: ArrayViewMut3<f32>,
    ) {
        let floor = if self.layer.rectify { 0.0 } else { f32::NEG_INFINITY };
        let width = outputs.dim().2;
        let mut doubled = vec![0.0; width];
        for (index, plane) in outputs.outer_iter_mut().enumerate() {
            let shortcut = self.shortcut.map(|planes| planes.index_axis_move(Axis(0), index));
            let is_half = shortcut.is_some_and(|plane| plane.ncols() < width);
            let shortcut = shortcut.map(|plane| plane.to_slice().expect("planes are row-major"));
            let rows = plane.into_slice().expect("outputs are row-major").chunks_mut(width);
            for ((y, row), start) in (top..).zip(rows).zip(starts) {
                let added = match shortcut {
                    Some(half) if is_half => {
                        let pairs = doubled.as_chunks_mut::<2>().0.iter_mut();
                        pairs.zip(&half[y / 2 * (width / 2)..]).for_each(|(two, &v)| *two = [v; 2]);
                        &doubled
                    }
                    Some(full) => &full[y * width..][..width],
                    None => &doubled,
                };
                add_above(floor, &sums[index * run + start..][..width], added, row);
            }
        }
    }
}

/// Writes the sum of two rows, or the `floor` if that is more.
#[inline(always)]
fn add_above(floor: f32, first: &[f32], second: &[f32], sums: &mut [f32]) {
    #[inline(always)]
    fn add<const N: usize>(floor: f32, first: &[f32], second: &[f32], sums: &mut [f32]) {
        // The last vector overlaps the one before, since coarse rows are too short for a tail.
        let last = sums.len() - N;
        for at in (0..sums.len()).step_by(N).map(|at| at.min(last)) {
            let [first, second] = [&first[at..][..N], &second[at..][..N]];
            let mut vector = [0.0; N];
            for (value, (a, b)) in vector.iter_mut().zip(first.iter().zip(second)) {
                *value = if a + b > floor { a + b } else { floor };
            }
            sums[at..][..N].copy_from_slice(&vector);
        }
    }
    if sums.len() < LANES {
        add::<1>(floor, first, second, sums);
    } else {
        add::<LANES>(floor, first, second, sums);
    }
}

/// Returns `len` values of the buffer, whatever they hold, from the start of a cache line.
fn aligned(buffer: &mut Vec<f32>, len: usize) -> &mut [f32] {
    buffer.resize(buffer.len().max(len + LANES), 0.0);
    let skipped = buffer.as_ptr().align_offset(size_of::<[f32; LANES]>()).min(LANES);
    &mut buffer[skipped..][..len]
}

/// The `(input, y, x)` of each weight that a stencil has for an output, in the order of the sum.
fn taps(n_inputs: usize, size: usize) -> impl Iterator<Item = (usize, usize, usize)> {
    ndarray::indices((n_inputs, if size == 3 { 1 } else { size }, size)).into_iter()
}
