//! Iterated conditional modes on a Potts field with a Gaussian for each class.
//!
//! Even and odd rows take turns, and so do the even and odd columns of a block of one row. Pixels
//! that change together therefore never touch, and no update raises the energy.

use std::array::from_fn;

use fearless_simd::dispatch;
use ndarray::{Array2, ArrayView2, ArrayView3};
use rayon::prelude::*;

use super::histogram::{MAX_CHANNELS, ensure_bands};
use crate::base::grid::row_major;
use crate::{Context, Result, ensure};

const BLOCK: usize = 16;

/// A class, under which a colour `c` costs `|whitening (c - mean)|^2 / 2 + offset`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Gaussian {
    mean: [f32; MAX_CHANNELS],
    whitening: [[f32; MAX_CHANNELS]; MAX_CHANNELS],
    offset: f32,
}

impl Gaussian {
    /// Reads `(K, C)` means and the `(K, C, C)` inverses of their covariances' Cholesky factors.
    pub fn from_arrays(means: ArrayView2<f32>, whitenings: ArrayView3<f32>) -> Result<Vec<Self>> {
        let (count, side) = means.dim();
        ensure!((1..=MAX_CHANNELS).contains(&side), "means must have 1 to 3 columns, not {side}");
        ensure!(whitenings.dim() == (count, side, side), "each mean needs a square whitening");
        let read = |class| Self {
            mean: from_fn(|c| means.get((class, c)).copied().unwrap_or(0.0)),
            whitening: from_fn(|row| {
                from_fn(|column| whitenings.get((class, row, column)).copied().unwrap_or(0.0))
            }),
            offset: -(0..side).map(|c| whitenings[(class, c, c)].ln()).sum::<f32>(),
        };
        Ok((0..count).map(read).collect())
    }

    #[inline(always)]
    fn cost(&self, color: [f32; MAX_CHANNELS]) -> f32 {
        let (mean, lower) = (&self.mean, &self.whitening);
        let (a, b, c) = (color[0] - mean[0], color[1] - mean[1], color[2] - mean[2]);
        let x = lower[0][0] * a;
        let y = lower[1][0] * a + lower[1][1] * b;
        let z = lower[2][0] * a + lower[2][1] * b + lower[2][2] * c;
        0.5 * (x * x + y * y + z * z) + self.offset
    }
}

/// A row of labels with a 0 before it, and 0s after it up to a whole block and one more.
struct Row {
    labels: Vec<i32>,
    /// Whether each block changed in the row's last turn, with a spare flag at each end.
    changed: Vec<bool>,
}

impl Row {
    fn new(labels: &[i32], n_blocks: usize) -> Self {
        let mut padded = vec![0; n_blocks * BLOCK + 2];
        padded[1..=labels.len()].copy_from_slice(labels);
        let changed =
            (0..n_blocks + 2).map(|block| (1..=labels.len().div_ceil(BLOCK)).contains(&block));
        Self { labels: padded, changed: changed.collect() }
    }

    #[inline(always)]
    fn around(&self, block: usize) -> [i32; BLOCK + 2] {
        *self.labels[block * BLOCK..].first_chunk().expect("rows are padded")
    }

    #[inline(always)]
    fn changed_around(&self, block: usize) -> bool {
        self.changed[block] | self.changed[block + 1] | self.changed[block + 2]
    }
}

/// Lowers the pixels' costs plus `beta` for each pair of 8-neighbours in different classes.
///
/// Class `k` is `classes[k - 1]`. It stops after `max_sweeps`, or when no pixel changes.
pub fn relax(
    bands: ArrayView3<f32>,
    labels: ArrayView2<i32>,
    classes: &[Gaussian],
    beta: f32,
    max_sweeps: usize,
    context: &Context,
) -> Result<Array2<i32>> {
    ensure_bands(bands, labels.dim())?;
    let (height, width) = labels.dim();
    if width < BLOCK && height > width {
        // Narrow rows would leave most lanes empty.
        let turned =
            relax(bands.permuted_axes([0, 2, 1]), labels.t(), classes, beta, max_sweeps, context)?;
        return Ok(turned.t().as_standard_layout().into_owned());
    }
    let n_blocks = width.div_ceil(BLOCK);
    let values = row_major(bands);
    let planes: Vec<_> = values.chunks_exact(height * width).collect();
    let mut rows = [0, 1].map(|parity| -> Vec<_> {
        let rows = labels.outer_iter().skip(parity).step_by(2);
        rows.map(|row| Row::new(&row_major(row), n_blocks)).collect()
    });
    let outside = Row::new(&[], n_blocks);
    for _ in 0..max_sweeps {
        for parity in 0..2 {
            let [own, others] = rows.get_disjoint_mut([parity, 1 - parity]).expect("two parities");
            let turns = own.par_iter_mut().with_min_len(8192 / width + 1).enumerate();
            turns.try_for_each(|(index, row)| {
                let y = 2 * index + parity;
                let adjacent =
                    [y.wrapping_sub(1), y + 1].map(|y| others.get(y / 2).unwrap_or(&outside));
                // A missing channel repeats the first, which the classes give no weight.
                let colors = from_fn(|c| &planes[c % planes.len()][y * width..][..width]);
                dispatch!(context.level, _ => relax_row(row, adjacent, colors, classes, beta));
                context.check()
            })?;
        }
        if !rows.iter().flatten().any(|row| row.changed.contains(&true)) {
            break;
        }
    }
    let mut relaxed = Vec::with_capacity(height * width);
    (0..height).for_each(|y| relaxed.extend_from_slice(&rows[y % 2][y / 2].labels[1..=width]));
    Ok(Array2::from_shape_vec((height, width), relaxed).expect("one label a pixel"))
}

#[inline(always)]
fn relax_row(
    row: &mut Row,
    [above, below]: [&Row; 2],
    colors: [&[f32]; MAX_CHANNELS],
    classes: &[Gaussian],
    beta: f32,
) {
    for block in 0..row.changed.len() - 2 {
        if !(above.changed_around(block) | row.changed_around(block) | below.changed_around(block))
        {
            continue;
        }
        let mut block_colors = [[0.0; BLOCK]; MAX_CHANNELS];
        for (lanes, values) in block_colors.iter_mut().zip(colors) {
            let values = &values[block * BLOCK..];
            match values.first_chunk() {
                Some(whole) => *lanes = *whole,
                None => lanes[..values.len()].copy_from_slice(values),
            }
        }
        let before = row.around(block);
        let mut window = [above.around(block), before, below.around(block)];
        for parity in 0..2 {
            let best = best_classes(&window, &block_colors, classes, beta);
            for lane in 0..BLOCK {
                let own = &mut window[1][lane + 1];
                *own = if lane % 2 == parity && *own != 0 { best[lane] } else { *own };
            }
        }
        row.changed[block + 1] = window[1] != before;
        row.labels[block * BLOCK..][..BLOCK + 2].copy_from_slice(&window[1]);
    }
}

/// The first cheapest class of each pixel in the middle of `window`, given its neighbours.
#[inline(always)]
fn best_classes(
    [above, row, below]: &[[i32; BLOCK + 2]; 3],
    [first, second, third]: &[[f32; BLOCK]; MAX_CHANNELS],
    classes: &[Gaussian],
    beta: f32,
) -> [i32; BLOCK] {
    let (mut best, mut lowest) = ([1; BLOCK], [f32::INFINITY; BLOCK]);
    for (class, label) in classes.iter().zip(1..) {
        for x in 0..BLOCK {
            let vote = |neighbour: i32| i32::from(neighbour == label);
            let votes = (vote(above[x]) + vote(above[x + 1]) + vote(above[x + 2]))
                + (vote(row[x]) + vote(row[x + 2]))
                + (vote(below[x]) + vote(below[x + 1]) + vote(below[x + 2]));
            let cost = class.cost([first[x], second[x], third[x]]) - beta * votes as f32;
            best[x] = if cost < lowest[x] { label } else { best[x] };
            lowest[x] = if cost < lowest[x] { cost } else { lowest[x] };
        }
    }
    best
}
