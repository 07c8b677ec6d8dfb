//! An image that is updated only in chosen runs of pixels, each as wide as a SIMD register.

use std::ops::Range;

use fearless_simd::dispatch;
use ndarray::Array2;
use rayon::prelude::*;

use crate::{Context, Result};

pub const LANES: usize = 16;
const SPANS_PER_TASK: usize = 2048;

pub type Lanes = [f32; LANES];
/// The rows above, at and below a span, each with one more pixel at both ends.
pub type Window<'a> = [&'a [f32; LANES + 2]; 3];

/// [`LANES`] pixels of a row, from a column that is a multiple of that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    row: u32,
    column: u32,
}

/// Rows padded to whole spans and a pixel more at each end, where the edge pixel repeats.
pub struct Plane {
    height: usize,
    width: usize,
    stride: usize,
    values: Vec<f32>,
    updates: Vec<Lanes>,
}

impl Plane {
    /// Takes `pixels` in row-major order; those that are missing are 0.
    pub fn new(height: usize, width: usize, mut pixels: impl Iterator<Item = f32>) -> Self {
        let stride = width.next_multiple_of(LANES) + 2;
        let mut values = vec![0.0; height * stride];
        for row in values.chunks_exact_mut(stride) {
            row[1..=width].iter_mut().zip(&mut pixels).for_each(|(value, pixel)| *value = pixel);
            repeat_edges(row, width);
        }
        Self { height, width, stride, values, updates: Vec::new() }
    }

    pub fn to_array(&self) -> Array2<f32> {
        let mut pixels = Vec::with_capacity(self.height * self.width);
        for row in self.values.chunks_exact(self.stride) {
            pixels.extend_from_slice(&row[1..=self.width]);
        }
        Array2::from_shape_vec((self.height, self.width), pixels).expect("one value a pixel")
    }

    /// All spans, in scan order.
    pub fn spans(&self) -> impl Iterator<Item = Span> + use<> {
        spans_over(0..self.height, 0..self.width)
    }

    /// The spans that come within `reach` rows and columns of a span's `first` to `last` lanes.
    pub fn spans_near(
        &self,
        span: Span,
        [first, last]: [usize; 2],
        reach: usize,
    ) -> impl Iterator<Item = Span> + use<> {
        let (row, column) = (span.row as usize, span.column as usize);
        spans_over(
            row.saturating_sub(reach)..self.height.min(row + reach + 1),
            (column + first).saturating_sub(reach)..self.width.min(column + last + reach + 1),
        )
    }

    /// A span's place in [`Plane::spans`].
    pub fn index(&self, span: Span) -> usize {
        span.row as usize * (self.stride / LANES) + span.column as usize / LANES
    }

    /// The row-major indices of those pixels of a span that lie in the image.
    pub fn pixels(&self, span: Span) -> Range<usize> {
        let (row_start, column) = (span.row as usize * self.width, span.column as usize);
        row_start + column..row_start + self.width.min(column + LANES)
    }

    #[inline(always)]
    pub fn lanes(&self, span: Span) -> &Lanes {
        self.run(span.row as usize, span.column as usize + 1)
    }

    #[inline(always)]
    pub fn write(&mut self, span: Span, lanes: &Lanes) {
        let row = &mut self.values[span.row as usize * self.stride..][..self.stride];
        let column = span.column as usize;
        row[column + 1..][..LANES].copy_from_slice(lanes);
        if column == 0 || column + LANES >= self.width {
            repeat_edges(row, self.width);
        }
    }

    /// Replaces all `spans` at once, each by a function of the old values around it.
    pub fn update(
        &mut self,
        spans: &[Span],
        context: &Context,
        stencil: impl Fn(Span, Window) -> Lanes + Sync,
    ) -> Result<()> {
        context.check()?;
        let mut updates = std::mem::take(&mut self.updates);
        updates.resize(spans.len(), [0.0; LANES]);
        let tasks = updates.par_chunks_mut(SPANS_PER_TASK).zip(spans.par_chunks(SPANS_PER_TASK));
        tasks.for_each(|(updates, spans)| {
            dispatch!(context.level, _ => {
                for (update, &span) in updates.iter_mut().zip(spans) {
                    *update = stencil(span, self.window(span));
                }
            });
        });
        spans.iter().zip(&updates).for_each(|(&span, lanes)| self.write(span, lanes));
        self.updates = updates;
        Ok(())
    }

    #[inline(always)]
    fn window(&self, span: Span) -> Window<'_> {
        let (row, column) = (span.row as usize, span.column as usize);
        let (above, below) = (row.saturating_sub(1), (row + 1).min(self.height - 1));
        [self.run(above, column), self.run(row, column), self.run(below, column)]
    }

    #[inline(always)]
    fn run<const N: usize>(&self, row: usize, padded_column: usize) -> &[f32; N] {
        self.values[row * self.stride + padded_column..].first_chunk().expect("rows are padded")
    }
}

fn spans_over(rows: Range<usize>, columns: Range<usize>) -> impl Iterator<Item = Span> {
    let starts = (columns.start / LANES * LANES..columns.end).step_by(LANES);
    rows.flat_map(move |row| {
        starts.clone().map(move |column| Span { row: row as u32, column: column as u32 })
    })
}

fn repeat_edges(row: &mut [f32], width: usize) {
    let last = row[width];
    row[0] = row[1];
    row[width + 1..].fill(last);
}
