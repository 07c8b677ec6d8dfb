//! `(C, h, w)` planes at another resolution, spanning the same ground.
//!
//! Along an axis that shrinks, the weights widen to cover the values that are skipped.

use std::f64::consts::PI;
use std::ops::Range;

use fearless_simd::{Level, dispatch};
use ndarray::{Array3, ArrayView3};

use crate::base::grid::ensure_indexable;
use crate::image::blocks::Bands;
use crate::{Context, Result, ensure};

#[derive(Clone, Copy, PartialEq)]
enum Filter {
    Triangle,
    /// Keys' cubic, with a slope of -1/2 at a distance of 1.
    Cubic,
    Lanczos,
}

impl Filter {
    fn reach(self) -> f64 {
        match self {
            Self::Triangle => 1.0,
            Self::Cubic => 2.0,
            Self::Lanczos => 3.0,
        }
    }

    fn weight(self, distance: f64) -> f64 {
        let sinc = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
        match self {
            _ if distance >= self.reach() => 0.0,
            Self::Triangle => 1.0 - distance,
            Self::Cubic if distance < 1.0 => 1.0 + (1.5 * distance - 2.5) * distance.powi(2),
            Self::Cubic => 0.5 * (1.0 - distance) * (2.0 - distance).powi(2),
            Self::Lanczos => sinc(distance) * sinc(distance / 3.0),
        }
    }
}

/// Interpolates linearly.
pub fn linear(
    planes: ArrayView3<f32>,
    shape: [usize; 2],
    context: &Context,
) -> Result<Array3<f32>> {
    interpolate(planes, shape, Filter::Triangle, context)
}

/// Interpolates linearly within a box, given by its two `corners`, which may lie inside pixels.
pub fn linear_within(
    planes: ArrayView3<f32>,
    corners: [[f64; 2]; 2],
    shape: [usize; 2],
    context: &Context,
) -> Result<Array3<f32>> {
    ensure_shape(shape)?;
    let bands = Bands::new(planes)?;
    let ([top, left], [bottom, right]) = corners.into();
    let fits =
        |start: f64, stop: f64, len: usize| 0.0 <= start && start < stop && stop <= len as f64;
    let lies_inside = fits(top, bottom, bands.height) && fits(left, right, bands.width);
    ensure!(lies_inside, "the box must lie inside the planes");
    Resampled::new(bands, corners, shape, Filter::Triangle, context)?.to_array(context)
}

/// Interpolates by cubics, which keeps edges sharper and may overshoot.
pub fn cubic(planes: ArrayView3<f32>, shape: [usize; 2], context: &Context) -> Result<Array3<f32>> {
    interpolate(planes, shape, Filter::Cubic, context)
}

fn interpolate(
    planes: ArrayView3<f32>,
    shape: [usize; 2],
    filter: Filter,
    context: &Context,
) -> Result<Array3<f32>> {
    Resampled::whole(planes, shape, filter, context)?.to_array(context)
}

/// Resamples a picture by Lanczos' filter, and clips its overshoot to `[0, 1]`.
///
/// A much larger picture is first averaged over blocks, down to two to four times the size.
pub fn lanczos(
    planes: ArrayView3<f32>,
    shape: [usize; 2],
    context: &Context,
) -> Result<Array3<f32>> {
    ensure_shape(shape)?;
    let bands = Bands::new(planes)?;
    let sides = [bands.height, bands.width];
    let block = [0, 1].map(|axis| (sides[axis] / shape[axis] / 2).max(1));
    let bands = if block == [1, 1] { bands } else { bands.reduced(block, context)? };
    let extent = [0, 1].map(|axis| sides[axis] as f64 / block[axis] as f64);
    Resampled::new(bands, [[0.0; 2], extent], shape, Filter::Lanczos, context)?.to_array(context)
}

fn ensure_shape(shape: [usize; 2]) -> Result<()> {
    ensure!(shape[0].max(shape[1]) < 1 << 30, "the result is too large");
    ensure_indexable("the result", &shape)
}

/// Planes at another resolution, whose rows are computed on demand.
pub struct Resampled<'a> {
    bands: Bands<'a>,
    /// Down and across.
    taps: Vec<Taps>,
    filter: Filter,
}

impl<'a> Resampled<'a> {
    pub fn linear(
        planes: ArrayView3<'a, f32>,
        shape: [usize; 2],
        context: &Context,
    ) -> Result<Self> {
        Self::whole(planes, shape, Filter::Triangle, context)
    }

    fn whole(
        planes: ArrayView3<'a, f32>,
        shape: [usize; 2],
        filter: Filter,
        context: &Context,
    ) -> Result<Self> {
        ensure_shape(shape)?;
        let bands = Bands::new(planes)?;
        let extent = [bands.height as f64, bands.width as f64];
        Self::new(bands, [[0.0; 2], extent], shape, filter, context)
    }

    /// The result spans a box, whose corners may lie inside pixels.
    fn new(
        bands: Bands<'a>,
        [[top, left], [bottom, right]]: [[f64; 2]; 2],
        [height, width]: [usize; 2],
        filter: Filter,
        context: &Context,
    ) -> Result<Self> {
        let axes = [(bands.height, [top, bottom], height), (bands.width, [left, right], width)];
        let taps = context.map(axes, |axis| Taps::new(axis, filter, context))?;
        Ok(Self { bands, taps, filter })
    }

    fn to_array(&self, context: &Context) -> Result<Array3<f32>> {
        let [height, width] = [0, 1].map(|axis| self.taps[axis].firsts.len());
        let mut resized = context.zeros((self.bands.count(), height, width));
        let step = context.task_size(resized.len()).div_ceil(width).max(8);
        let planes = resized.as_slice_mut().expect("a new array").chunks_mut(height * width);
        let strips = planes.enumerate().flat_map(|(band, plane)| {
            (0..).step_by(step).zip(plane.chunks_mut(step * width)).map(move |strip| (band, strip))
        });
        context
            .for_each(strips, |(band, (top, rows))| self.write(band, top, rows, context.level))?;
        Ok(resized)
    }

    /// Fills a `strip` with the rows of a band from `top`.
    pub fn write(&self, band: usize, top: usize, strip: &mut [f32], level: Level) {
        let (bands, down, across) = (&self.bands, &self.taps[0], &self.taps[1]);
        let width = across.firsts.len();
        dispatch!(level, _ => {
            // The pass across is the slower one, so it runs where there are fewer rows.
            if down.step < 1.0 {
                let first = down.firsts[top];
                let end = down.firsts[top + strip.len() / width - 1] + down.span;
                let mut rows = vec![0.0; (end - first) * width];
                for (y, row) in (first..).zip(rows.chunks_mut(width)) {
                    across.apply(bands.row(band, y), row);
                }
                for (y, line) in (top..).zip(strip.chunks_mut(width)) {
                    down.blend(y, |row| &rows[(row - first) * width..], line);
                }
            } else {
                let mut blend = vec![0.0; bands.width];
                let read = across.firsts[0]..across.firsts[width - 1] + across.span;
                for (y, line) in (top..).zip(strip.chunks_mut(width)) {
                    let row = |row| &bands.row(band, row)[read.start..];
                    down.blend(y, row, &mut blend[read.clone()]);
                    across.apply(&blend, line);
                }
            }
            if self.filter == Filter::Lanczos {
                strip.iter_mut().for_each(|value| *value = value.clamp(0.0, 1.0));
            }
        });
    }
}

/// For each output along an axis, the first of the `span` inputs that it reads, and their weights.
struct Taps {
    /// The inputs from one output to the next.
    step: f64,
    span: usize,
    firsts: Vec<usize>,
    weights: Vec<f32>,
    /// The outputs for each input, if it is linear and spans them all.
    ratio: Option<f64>,
}

impl Taps {
    fn new(
        (inputs, [start, stop], outputs): (usize, [f64; 2], usize),
        filter: Filter,
        context: &Context,
    ) -> Self {
        let step = (stop - start) / outputs as f64;
        let reach = filter.reach() * step.max(1.0);
        let span = ((2.0 * reach).ceil() as usize).min(inputs);
        let centre = |output: usize| start + (output as f64 + 0.5) * step - 0.5;
        let first = |output| ((centre(output) - reach + 1.0).max(0.0) as usize).min(inputs - span);
        let firsts: Vec<_> = (0..outputs).map(first).collect();
        let raw = context.tabulate(outputs * span, |tap| {
            let at = firsts[tap / span] + tap % span;
            filter.weight((at as f64 - centre(tap / span)).abs() / step.max(1.0))
        });
        let mut weights = Vec::with_capacity(raw.len());
        for raw in raw.chunks(span) {
            let total: f64 = raw.iter().sum();
            weights.extend(raw.iter().map(|weight| (weight / total) as f32));
        }
        let is_whole = (start, stop) == (0.0, inputs as f64);
        let ratio = (filter == Filter::Triangle && is_whole).then(|| outputs as f64 / stop);
        Self { step, span, firsts, weights, ratio }
    }

    /// Writes one output for each column of the input rows.
    #[inline(always)]
    fn blend<'a>(&self, output: usize, row: impl Fn(usize) -> &'a [f32], sums: &mut [f32]) {
        sums.fill(0.0);
        let weights = &self.weights[output * self.span..][..self.span];
        for (y, weight) in (self.firsts[output]..).zip(weights) {
            sums.iter_mut().zip(row(y)).for_each(|(sum, value)| *sum += weight * value);
        }
    }

    #[inline(always)]
    fn apply(&self, inputs: &[f32], outputs: &mut [f32]) {
        const TWO_THIRDS: f64 = 2.0 / 3.0;
        let count = outputs.len();
        // Away from the ends, these ratios need no table, and so get vectors.
        let mut ends = [0..count.min(2), count.saturating_sub(2)..count];
        let neighbours = inputs.iter().zip(&inputs[1..]);
        match self.ratio {
            Some(1.0) => return outputs.copy_from_slice(inputs),
            Some(2.0) => {
                for (two, (a, b)) in outputs[1..].as_chunks_mut().0.iter_mut().zip(neighbours) {
                    *two = [0.75 * a + 0.25 * b, 0.25 * a + 0.75 * b];
                }
            }
            Some(4.0) => {
                for (four, (a, b)) in outputs[2..].as_chunks_mut().0.iter_mut().zip(neighbours) {
                    *four = [0.125, 0.375, 0.625, 0.875].map(|share| a + (b - a) * share);
                }
            }
            Some(0.5) if count > 1 => {
                let pairs = inputs[1..].as_chunks().0;
                for (one, ([a, b], [c, d])) in
                    outputs[1..].iter_mut().zip(pairs.iter().zip(&pairs[1..]))
                {
                    *one = 0.125 * (a + d) + 0.375 * (b + c);
                }
            }
            Some(1.5) => {
                let sides = inputs.as_chunks().0.iter().zip(inputs[1..].as_chunks().0);
                for (three, ([a, b], [_, c])) in
                    outputs[1..].as_chunks_mut().0.iter_mut().zip(sides)
                {
                    *three = [0.5 * (a + b), b + (c - b) * (1.0 / 6.0), c + (b - c) * (1.0 / 6.0)];
                }
            }
            Some(TWO_THIRDS) => {
                let sides = inputs[1..].as_chunks().0.iter().zip(inputs[2..].as_chunks().0);
                for (two, ([a, b, c], [_, _, d])) in
                    outputs[1..].as_chunks_mut().0.iter_mut().zip(sides)
                {
                    *two =
                        [3.0 * a + 5.0 * b + c, b + 5.0 * c + 3.0 * d].map(|sum| sum * (1.0 / 9.0));
                }
            }
            _ => ends = [0..0, 0..count],
        }
        for range in ends {
            // With the usual spans known when compiling, the innermost loop unrolls.
            match self.span {
                2 => self.apply_span(2, range, inputs, outputs),
                3 => self.apply_span(3, range, inputs, outputs),
                4 => self.apply_span(4, range, inputs, outputs),
                8 => self.apply_span(8, range, inputs, outputs),
                span => self.apply_span(span, range, inputs, outputs),
            }
        }
    }

    #[inline(always)]
    fn apply_span(&self, span: usize, range: Range<usize>, inputs: &[f32], outputs: &mut [f32]) {
        let weights = self.weights[range.start * span..].chunks_exact(span);
        let taps = self.firsts[range.clone()].iter().zip(weights);
        for (output, (&first, weights)) in outputs[range].iter_mut().zip(taps) {
            *output = inputs[first..][..span].iter().zip(weights).map(|(a, b)| a * b).sum();
        }
    }
}
