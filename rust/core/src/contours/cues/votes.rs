//! A tile of one channel as planes of votes, each of which holds two histogram bins.

use std::ops::Range;
use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u16x16};
use ndarray::ArrayView2;

use crate::base::grid::{mirror, row_major};
use crate::{Context, Result, ensure};

/// The most votes that a cell may cast, which is what a pixel casts before pooling.
pub const MAX_VOTES: u16 = 1 << 11;
/// The pixels of the largest cell have as many votes as 16 bits hold.
pub const MAX_HALVINGS: usize = 2;

const LABELS: usize = 256;
const SPLINE_BINS: usize = 16;
const STEPS_PER_BIN: usize = 64;
const STEPS: usize = SPLINE_BINS * STEPS_PER_BIN;

/// The votes of a measurement, for each step along the bins.
static SPLINE: LazyLock<[[u16; SPLINE_BINS]; STEPS]> = LazyLock::new(|| {
    std::array::from_fn(|step| {
        std::array::from_fn(|bin| {
            let distance = (step as f32 / STEPS_PER_BIN as f32 + 1.0 - bin as f32).abs();
            let [near, far] = [1.0, 2.0].map(|reach| f32::max(reach - distance, 0.0).powi(3));
            ((far - 4.0 * near) / 6.0 * f32::from(MAX_VOTES)).round() as u16
        })
    })
});

/// What the histograms count.
#[derive(Clone, Copy)]
pub enum Channel<'a> {
    /// Each votes for its own bin.
    Labels(ArrayView2<'a, u8>),
    /// Each is clipped, and shares its votes among the four nearest bins by a cubic B-spline.
    /// That smooths every histogram at once. The first bin is centred one width below `low`.
    Measurements { values: ArrayView2<'a, f32>, low: f32, high: f32, bin_width: f32 },
}

/// A channel's labels, or its steps along the bins.
pub struct Codes {
    values: Vec<u16>,
    pub shape: (usize, usize),
    are_labels: bool,
}

impl Channel<'_> {
    pub fn shape(self) -> (usize, usize) {
        match self {
            Self::Labels(labels) => labels.dim(),
            Self::Measurements { values, .. } => values.dim(),
        }
    }

    pub fn encode(self, context: &Context) -> Result<Codes> {
        let values = match self {
            Self::Labels(labels) => encode(&row_major(labels), u16::from, context)?,
            Self::Measurements { values, low, high, bin_width } => {
                let most = (SPLINE_BINS - 4) as f32 * bin_width;
                ensure!(
                    bin_width > 0.0 && (0.0..=most).contains(&(high - low)),
                    "measurements must span at most {} bins",
                    SPLINE_BINS - 4
                );
                let gain = STEPS_PER_BIN as f32 / bin_width;
                // Adding 2^23 rounds to a whole number in the low bits, and unlike a cast vectorises.
                let step = move |value: f32| (value.max(low).min(high) - low) * gain + 8_388_608.0;
                let code = move |value| step(value).to_bits() as u16 % STEPS as u16;
                encode(&row_major(values), code, context)?
            }
        };
        Ok(Codes { values, shape: self.shape(), are_labels: matches!(self, Self::Labels(_)) })
    }
}

fn encode<T: Copy + Sync>(
    values: &[T],
    code: impl Fn(T) -> u16 + Copy + Sync,
    context: &Context,
) -> Result<Vec<u16>> {
    let (mut codes, step) = (context.filled(values.len(), 0), context.task_size(values.len()));
    context.for_each(codes.chunks_mut(step).zip(values.chunks(step)), |(codes, values)| {
        // With its own copy of what `code` captures, the loop vectorises.
        let write = move |(target, &value): (&mut u16, &T)| *target = code(value);
        dispatch!(context.level, _ => codes.iter_mut().zip(values).for_each(write));
    })?;
    Ok(codes)
}

/// The cells of a padded tile, each `pool` pixels square. It may reach outside the image.
#[derive(Clone, Copy)]
pub struct Window {
    pub top: isize,
    pub left: isize,
    pub height: usize,
    pub width: usize,
    pub pool: usize,
    /// What each cell casts: a power of 2 from `pool^2` to [`MAX_VOTES`].
    pub votes: u16,
}

#[derive(Default)]
pub struct Votes {
    /// The pixels of the rows of the window that are counted.
    pixels: Vec<u16>,
    cells: Vec<[u16; 2]>,
    plane_len: usize,
}

impl Votes {
    /// A plane for each two bins that got any vote in the last window counted. Most get none.
    pub fn planes(&self) -> impl Iterator<Item = &[[u16; 2]]> {
        self.cells.chunks_exact(self.plane_len)
    }

    #[inline(always)]
    pub fn count<S: Simd>(&mut self, simd: S, codes: &Codes, window: Window) {
        let Window { top, height, width, pool, .. } = window;
        let n_rows = codes.shape.0.div_ceil(pool);
        // Rows outside the image are copies, unless the mirror cuts through unlike cells.
        let counted = match codes.shape.0 == 1 || codes.shape.0.is_multiple_of(pool) {
            true => (-top).max(0) as usize..height.min((n_rows as isize - top) as usize),
            false => 0..height,
        };
        self.plane_len = height * width;
        self.gather(codes, window, counted.clone());
        if codes.are_labels {
            self.count_labels(window, counted.start);
        } else {
            self.count_measurements(simd, window, counted.start);
        }
        for plane in self.cells.chunks_exact_mut(self.plane_len) {
            for y in (0..counted.start).chain(counted.end..height) {
                let source = (mirror(top + y as isize, n_rows) as isize - top) as usize;
                plane.copy_within(source * width..(source + 1) * width, y * width);
            }
        }
    }

    #[inline(always)]
    fn gather(&mut self, codes: &Codes, window: Window, rows: Range<usize>) {
        let ((height, width), pool) = (codes.shape, window.pool as isize);
        let (left, right) = (window.left * pool, (window.left + window.width as isize) * pool);
        let (first, end) = (left.max(0), right.min(width as isize));
        self.pixels.clear();
        for y in (window.top + rows.start as isize) * pool..(window.top + rows.end as isize) * pool
        {
            let row = &codes.values[mirror(y, height) * width..][..width];
            self.pixels.extend((left..first).map(|x| row[mirror(x, width)]));
            self.pixels.extend_from_slice(&row[first as usize..end as usize]);
            self.pixels.extend((end..right).map(|x| row[mirror(x, width)]));
        }
    }

    #[inline(always)]
    fn count_labels(&mut self, Window { width, pool, votes, .. }: Window, first_row: usize) {
        let mut is_present = [false; LABELS];
        self.pixels.iter().for_each(|&label| is_present[usize::from(label) % LABELS] = true);
        let (mut places, mut n_bins) = ([0; LABELS], 0_usize);
        for label in (0..LABELS).filter(|&label| is_present[label]) {
            places[label] = n_bins / 2 * 2 * self.plane_len + n_bins % 2;
            n_bins += 1;
        }
        self.cells.clear();
        self.cells.resize(n_bins.div_ceil(2) * self.plane_len, [0; 2]);
        let (share, halvings) = (votes / pool.pow(2) as u16, pool.ilog2());
        for (y, labels) in self.pixels.chunks_exact(width * pool).enumerate() {
            let row = self.cells[(first_row + y / pool) * width..].as_flattened_mut();
            for (x, &label) in labels.iter().enumerate() {
                row[places[usize::from(label) % LABELS] + 2 * (x >> halvings)] += share;
            }
        }
    }

    #[inline(always)]
    fn count_measurements<S: Simd>(&mut self, simd: S, window: Window, first_row: usize) {
        let (Window { width, pool, votes, .. }, spline) = (window, &*SPLINE);
        let extremes = |(low, high): (u16, u16), &step: &u16| (low.min(step), high.max(step));
        let (low, high) = self.pixels.iter().fold((u16::MAX, 0), extremes);
        let [low, high] = [low, high].map(|step| usize::from(step) / STEPS_PER_BIN);
        let pairs = low / 2..(high + 4).div_ceil(2).min(SPLINE_BINS / 2);
        self.cells.resize(pairs.len() * self.plane_len, [0; 2]);
        let excess = u16::try_from(pool.pow(2)).expect("cells are small") * (MAX_VOTES / votes);
        // Here bins fill the lanes, so that a pixel's votes are one addition.
        let mut sums = vec![u16x16::splat(simd, 0); width];
        for (y, steps) in (first_row..).zip(self.pixels.chunks_exact(width * pool * pool)) {
            sums.fill(u16x16::splat(simd, excess / 2));
            for steps in steps.chunks_exact(width * pool) {
                for across in 0..pool {
                    for (sum, cell) in sums.iter_mut().zip(steps.chunks_exact(pool)) {
                        let step = usize::from(cell[across]) % STEPS;
                        *sum += u16x16::load_array(simd, spline[step]);
                    }
                }
            }
            for sum in &mut sums {
                *sum >>= excess.ilog2();
            }
            for (pair, plane) in pairs.clone().zip(self.cells.chunks_exact_mut(self.plane_len)) {
                let row = &mut plane[y * width..][..width];
                for (cell, sum) in row.iter_mut().zip(&sums) {
                    *cell = sum.as_array().as_chunks().0[pair];
                }
            }
        }
    }
}
