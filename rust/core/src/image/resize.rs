//! `(C, h, w)` planes at another resolution, spanning the same ground.
//!
//! Along an axis that shrinks, the weights widen to cover the values that are skipped.

use std::f64::consts::PI;

use fearless_simd::dispatch;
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
    ensure_shape(shape)?;
    let bands = Bands::new(planes)?;
    resample(&bands, [bands.height as f64, bands.width as f64], shape, filter, context)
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
    resample(&bands, extent, shape, Filter::Lanczos, context)
}

fn ensure_shape(shape: [usize; 2]) -> Result<()> {
    ensure!(shape[0].max(shape[1]) < 1 << 30, "the result is too large");
    ensure_indexable("the result", &shape)
}

/// The result spans the `extent`, which may end inside the last row and column.
fn resample(
    bands: &Bands,
    extent: [f64; 2],
    [height, width]: [usize; 2],
    filter: Filter,
    context: &Context,
) -> Result<Array3<f32>> {
    let axes = [(bands.height, extent[0], height), (bands.width, extent[1], width)];
    let taps = context.map(axes, |axis| Taps::new(axis, filter, context))?;
    let (down, across) = (&taps[0], &taps[1]);
    let mut resized = context.filled(bands.count() * height * width, 0.0);
    let step = context.task_size(resized.len()).div_ceil(width).max(8);
    let strips = resized.chunks_mut(height * width).enumerate().flat_map(|(band, plane)| {
        (0..).step_by(step).zip(plane.chunks_mut(step * width)).map(move |strip| (band, strip))
    });
    context.for_each(strips, |(band, (top, strip))| {
        dispatch!(context.level, _ => {
            // The pass across is the slower one, so it runs where there are fewer rows.
            if height > bands.height {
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
                for (y, line) in (top..).zip(strip.chunks_mut(width)) {
                    down.blend(y, |row| bands.row(band, row), &mut blend);
                    across.apply(&blend, line);
                }
            }
            if filter == Filter::Lanczos {
                strip.iter_mut().for_each(|value| *value = value.clamp(0.0, 1.0));
            }
        })
    })?;
    Ok(Array3::from_shape_vec((bands.count(), height, width), resized).expect("whole planes"))
}

/// For each output along an axis, the first of the `span` inputs that it reads, and their weights.
struct Taps {
    span: usize,
    firsts: Vec<usize>,
    weights: Vec<f32>,
    /// Whether it is linear, with two outputs for each input.
    doubles: bool,
}

impl Taps {
    fn new(
        (inputs, extent, outputs): (usize, f64, usize),
        filter: Filter,
        context: &Context,
    ) -> Self {
        let step = extent / outputs as f64;
        let reach = filter.reach() * step.max(1.0);
        let span = ((2.0 * reach).ceil() as usize).min(inputs);
        let centre = |output: usize| (output as f64 + 0.5) * step - 0.5;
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
        Self { span, firsts, weights, doubles: filter == Filter::Triangle && outputs == 2 * inputs }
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
        if self.doubles {
            (outputs[0], outputs[outputs.len() - 1]) = (inputs[0], inputs[inputs.len() - 1]);
            let between = outputs[1..].as_chunks_mut().0.iter_mut();
            for (pair, (a, b)) in between.zip(inputs.iter().zip(&inputs[1..])) {
                *pair = [0.75 * a + 0.25 * b, 0.25 * a + 0.75 * b];
            }
            return;
        }
        // With the usual spans known when compiling, the innermost loop unrolls.
        match self.span {
            2 => self.apply_span(2, inputs, outputs),
            4 => self.apply_span(4, inputs, outputs),
            span => self.apply_span(span, inputs, outputs),
        }
    }

    #[inline(always)]
    fn apply_span(&self, span: usize, inputs: &[f32], outputs: &mut [f32]) {
        let taps = self.firsts.iter().zip(self.weights.chunks_exact(span));
        for (output, (&first, weights)) in outputs.iter_mut().zip(taps) {
            *output = inputs[first..][..span].iter().zip(weights).map(|(a, b)| a * b).sum();
        }
    }
}
