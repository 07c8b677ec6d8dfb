//! Floyd-Steinberg error diffusion to a small palette.

use fearless_simd::dispatch;
use ndarray::{Array2, ArrayView2, ArrayView3};
use rayon::prelude::*;

use crate::base::grid::{ensure_indexable, row_major};
use crate::{Context, Result, ensure};

const MAX_COLORS: usize = 16;
/// Rows that pass errors on to each other. Being fixed, strips give one result on any threads.
const STRIP: usize = 64;

type Color = [f32; 3];

/// A palette with one colour in each SIMD lane; spare lanes repeat colours.
struct Palette {
    channels: [[f32; MAX_COLORS]; 3],
    lowest: Color,
    highest: Color,
}

impl Palette {
    fn new(colors: ArrayView2<f32>) -> Self {
        use std::array::from_fn;
        let channels: [[f32; MAX_COLORS]; 3] =
            from_fn(|c| from_fn(|lane| colors[(lane % colors.nrows(), c % colors.ncols())]));
        Self {
            channels,
            lowest: channels.map(|values| values.into_iter().fold(f32::INFINITY, f32::min)),
            highest: channels.map(|values| values.into_iter().fold(f32::NEG_INFINITY, f32::max)),
        }
    }

    /// Returns the first nearest colour's index, and what is left of `color` after taking it.
    #[inline(always)]
    fn quantise(&self, mut color: Color) -> (usize, Color) {
        let mut distances = [0.0_f32; MAX_COLORS];
        for (c, value) in color.iter_mut().enumerate() {
            // Beyond the palette's reach an error could never be repaid, and would pile up.
            *value = value.max(self.lowest[c]).min(self.highest[c]);
            for (distance, entry) in distances.iter_mut().zip(&self.channels[c]) {
                *distance += (*value - entry) * (*value - entry);
            }
        }
        // Distances order as their bits do, so the index can ride in the lowest ones.
        let mut least = u32::MAX;
        for (lane, distance) in distances.iter().enumerate() {
            least = least.min(distance.to_bits() & !(MAX_COLORS as u32 - 1) | lane as u32);
        }
        let index = least as usize % MAX_COLORS;
        color.iter_mut().zip(&self.channels).for_each(|(value, entries)| *value -= entries[index]);
        (index, color)
    }
}

/// Maps one or three `(C, H, W)` planes to indices into a `(K, C)` palette of up to 16 colours.
pub fn dither(
    bands: ArrayView3<f32>,
    palette: ArrayView2<f32>,
    context: &Context,
) -> Result<Array2<u8>> {
    ensure_indexable("bands", &bands.shape()[1..])?;
    let (n_channels, height, width) = bands.dim();
    ensure!(matches!(n_channels, 1 | 3), "there must be 1 or 3 bands, not {n_channels}");
    ensure!(
        (1..=MAX_COLORS).contains(&palette.nrows()) && palette.ncols() == n_channels,
        "the palette must have 1 to {MAX_COLORS} rows, and a column for each band"
    );
    let (values, palette) = (row_major(bands), Palette::new(palette));
    let planes: Vec<_> = values.chunks_exact(height * width).collect();
    let mut indices = vec![0; height * width];
    indices.par_chunks_mut(STRIP * width).enumerate().try_for_each(|(strip, rows)| {
        let mut errors = vec![[0.0; 3]; width + 2];
        for (y, row) in (strip * STRIP..).zip(rows.chunks_mut(width)) {
            context.check()?;
            let colors = std::array::from_fn(|c| &planes[c % n_channels][y * width..][..width]);
            dispatch!(context.level, _ => dither_row(colors, &palette, &mut errors, row));
        }
        Ok(())
    })?;
    Ok(Array2::from_shape_vec((height, width), indices).expect("one index a pixel"))
}

/// Replaces the `errors` of the row above, which have a zero at each end, by this row's.
#[inline(always)]
fn dither_row(colors: [&[f32]; 3], palette: &Palette, errors: &mut [Color], row: &mut [u8]) {
    let mut above_left = [0.0; 3];
    for (x, index) in row.iter_mut().enumerate() {
        let (left, above, above_right) = (errors[x], errors[x + 1], errors[x + 2]);
        let mut color = [0.0; 3];
        for c in 0..3 {
            let from_above = (above_left[c] + 5.0 * above[c] + 3.0 * above_right[c]) / 16.0;
            color[c] = (colors[c][x] + from_above) + 7.0 / 16.0 * left[c];
        }
        let (nearest, error) = palette.quantise(color);
        (*index, errors[x + 1], above_left) = (nearest as u8, error, above);
    }
}
