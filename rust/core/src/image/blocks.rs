//! Bands averaged over blocks of pixels.

use std::borrow::Cow;

use fearless_simd::dispatch;
use ndarray::ArrayView3;

use crate::base::grid::{ensure_indexable, row_major};
use crate::base::strips::ranges;
use crate::{Context, Result, ensure};

/// Row-major `(C, H, W)` values.
pub struct Bands<'a> {
    pub values: Cow<'a, [f32]>,
    pub height: usize,
    pub width: usize,
}

impl<'a> Bands<'a> {
    pub fn new(bands: ArrayView3<'a, f32>) -> Result<Self> {
        let (count, height, width) = bands.dim();
        ensure!(count > 0, "the image has no bands");
        ensure_indexable("a band", &[height, width])?;
        Ok(Self { values: row_major(bands), height, width })
    }

    pub fn count(&self) -> usize {
        self.values.len() / (self.height * self.width)
    }

    pub fn planes(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks(self.height * self.width)
    }

    #[inline]
    pub fn row(&self, band: usize, y: usize) -> &[f32] {
        &self.values[(band * self.height + y) * self.width..][..self.width]
    }

    /// The means over blocks of `down` x `across` pixels, which the bottom and right may cut short.
    pub fn reduced(&self, block: [usize; 2], context: &Context) -> Result<Bands<'static>> {
        self.means(block, [self.height.div_ceil(block[0]), self.width.div_ceil(block[1])], context)
    }

    /// The means over the first `height` x `width` blocks.
    pub fn means(
        &self,
        [down, across]: [usize; 2],
        [height, width]: [usize; 2],
        context: &Context,
    ) -> Result<Bands<'static>> {
        let mut means = context.filled(self.count() * height * width, 0.0);
        let step = context.task_size(self.values.len()).div_ceil(down * self.width);
        context.for_each(means.chunks_mut(step * width).enumerate(), |(task, means)| {
            let mut sums = vec![0.0; self.width];
            for (row, means) in (task * step..).zip(means.chunks_mut(width)) {
                let (band, top) = (row / height, row % height * down);
                let rows = top..self.height.min(top + down);
                let share = 1.0 / rows.len() as f32;
                sums.fill(0.0);
                dispatch!(context.level, _ => {
                    for y in rows {
                        sums.iter_mut().zip(self.row(band, y)).for_each(|(sum, v)| *sum += v);
                    }
                    // With the usual sides known when compiling, the loop takes whole vectors.
                    match across {
                        2 => average_runs(&sums, 2, share, means),
                        4 => average_runs(&sums, 4, share, means),
                        _ => average_runs(&sums, across, share, means),
                    }
                });
            }
        })?;
        Ok(Bands { values: means.into(), height, width })
    }

    /// The mean squared second difference along some 64 rows, plus that along as many columns,
    /// summed over the bands.
    fn contrast(&self, context: &Context) -> Result<f64> {
        let (height, width) = (self.height, self.width);
        let step = (height.min(width) / 64).max(1);
        let bend = |a: f32, b: f32, c: f32| f64::from((a - 2.0 * b + c).powi(2));
        let rows_per_task = context.task_size(height * width).div_ceil(width);
        let sums = context.map(ranges(height, rows_per_task), |rows| {
            let (mut across, mut down) = (0.0, 0.0);
            for (band, y) in (0..self.count()).flat_map(|b| rows.clone().map(move |y| (b, y))) {
                if y.is_multiple_of(step) {
                    let triples = self.row(band, y).windows(3);
                    across += triples.map(|v| bend(v[0], v[1], v[2])).sum::<f64>();
                }
                if y + 2 < height {
                    let [a, b, c] = [0, 1, 2].map(|below| self.row(band, y + below));
                    down += (0..width).step_by(step).map(|x| bend(a[x], b[x], c[x])).sum::<f64>();
                }
            }
            [across, down]
        })?;
        let counts = [(height, width), (width, height)]
            .map(|(lines, len)| (lines.div_ceil(step) * len.saturating_sub(2)).max(1) as f64);
        Ok(sums.iter().map(|[across, down]| across / counts[0] + down / counts[1]).sum())
    }
}

#[inline(always)]
fn average_runs(sums: &[f32], len: usize, share: f32, means: &mut [f32]) {
    let (runs, weight) = (sums.chunks_exact(len), share / len as f32);
    if let Some(last) = means.get_mut(runs.len()) {
        *last = runs.remainder().iter().sum::<f32>() * share / runs.remainder().len() as f32;
    }
    means.iter_mut().zip(runs).for_each(|(mean, run)| *mean = run.iter().sum::<f32>() * weight);
}

/// The contrast between blocks 1, 2, 4... pixels wide, by second differences, which ignore ramps.
pub fn octave_contrasts(
    bands: ArrayView3<f32>,
    n_octaves: usize,
    context: &Context,
) -> Result<Vec<f64>> {
    ensure!(n_octaves <= 32, "there must be at most 32 octaves");
    let mut octaves = vec![Bands::new(bands)?];
    for finer in 0..n_octaves.saturating_sub(1) {
        octaves.push(octaves[finer].reduced([2, 2], context)?);
    }
    context.try_map(&octaves[..n_octaves], |blocks| blocks.contrast(context))
}
