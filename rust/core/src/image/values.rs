//! The first passes over an image's `(C, H, W)` values, as they are stored.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use ndarray::{Array2, Array3, ArrayView2, ArrayView3, Axis, s};

use crate::base::strips::{Layout, ranges};
use crate::{Context, Result, ensure};

/// The pixels of a row that are read at a time, so that they stay in the first cache.
const PIECE: usize = 1024;

/// Stored values of any type.
pub trait Stored: Sync {
    fn shape(&self) -> &[usize];

    /// Converts some pixels of row `y`, band after band.
    fn read(&self, level: Level, y: usize, columns: Range<usize>, bands: &mut [[f64; PIECE]]);
}

impl<T: Copy + Into<f64> + Sync> Stored for ArrayView3<'_, T> {
    fn shape(&self) -> &[usize] {
        (**self).shape()
    }

    fn read(&self, level: Level, y: usize, columns: Range<usize>, bands: &mut [[f64; PIECE]]) {
        let piece = self.slice(s![.., y, columns]);
        dispatch!(level, _ => match (piece.t().to_slice(), bands) {
            (Some(pixels), [red, green, blue]) => {
                let places = red.iter_mut().zip(green).zip(blue);
                for (((red, green), blue), &[r, g, b]) in places.zip(pixels.as_chunks().0) {
                    (*red, *green, *blue) = (r.into(), g.into(), b.into());
                }
            }
            (_, bands) => for (band, values) in bands.iter_mut().zip(piece.outer_iter()) {
                match values.to_slice() {
                    Some(values) => band.iter_mut().zip(values).for_each(|(to, &v)| *to = v.into()),
                    None => (0..values.len()).for_each(|x| band[x] = values[x].into()),
                }
            },
        });
    }
}

fn layout_of(stored: &dyn Stored, context: &Context) -> Result<Layout> {
    ensure!(stored.shape()[0] > 0, "the image has no bands");
    Layout::new("a band", &stored.shape()[1..], context)
}

/// The lesser of two values, or NaN if either is.
fn lesser(low: f64, value: f64) -> f64 {
    if (value < low) | value.is_nan() { value } else { low }
}

/// The `(C, 2)` least and greatest `valid` values. The least is NaN if any is.
pub fn extremes(
    stored: &dyn Stored,
    valid: Option<ArrayView2<bool>>,
    context: &Context,
) -> Result<Array2<f64>> {
    const LANES: usize = 8;
    let (layout, n_bands) = (layout_of(stored, context)?, stored.shape()[0]);
    let fits = valid.is_none_or(|valid| valid.shape() == &stored.shape()[1..]);
    ensure!(fits, "the mask must have the image's shape");
    let strips = context.map(layout.strips(), |rows| {
        let mut bands = vec![[0.0; PIECE]; n_bands];
        let mut ends = vec![[[f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]]; n_bands];
        for (y, columns) in rows.flat_map(|y| ranges(layout.width, PIECE).map(move |at| (y, at))) {
            let (valid, len) =
                (valid.map(|all| all.slice_move(s![y, columns.clone()])), columns.len());
            let Some(first) = valid.map_or(Some(0), |valid| valid.iter().position(|&is| is)) else {
                continue;
            };
            stored.read(context.level, y, columns, &mut bands);
            for (band, [lows, highs]) in bands.iter_mut().zip(&mut ends) {
                // A valid value stands in for the masked ones, and fills the last vector.
                let (stand_in, band) = (band[first], &mut band[..len.next_multiple_of(LANES)]);
                band[len..].fill(stand_in);
                for (value, &is_valid) in band.iter_mut().zip(valid.iter().flatten()) {
                    *value = if is_valid { *value } else { stand_in };
                }
                dispatch!(context.level, simd => {
                    let (mut low, mut high) = (f64x8::load_array(simd, *lows), f64x8::load_array(simd, *highs));
                    for &values in band.as_chunks().0 {
                        let values = f64x8::load_array(simd, values);
                        let is_lower = values.simd_lt(low) | !values.simd_eq(values);
                        (low, high) = (is_lower.select(values, low), high.max(values));
                    }
                    (*lows, *highs) = (low.into(), high.into());
                });
            }
        }
        ends
    })?;
    Ok(Array2::from_shape_fn((n_bands, 2), |(band, end)| {
        let values = strips.iter().flat_map(|ends| ends[band][end]);
        values.reduce([lesser, f64::max][end]).expect("there is a strip")
    }))
}

/// Brings each band from its `(C, 2)` black and white into `[0, 1]`, clipping what lies beyond.
pub fn scale(stored: &dyn Stored, ends: ArrayView2<f64>, context: &Context) -> Result<Array3<f32>> {
    let (layout, n_bands) = (layout_of(stored, context)?, stored.shape()[0]);
    ensure!(ends.dim() == (n_bands, 2), "each band needs a black and a white");
    let mut scaled = context.zeros((n_bands, layout.height, layout.width));
    let strips = layout.strips().zip(scaled.axis_chunks_iter_mut(Axis(1), layout.strip_rows));
    context.for_each(strips, |(rows, strip)| {
        let mut bands = vec![[0.0; PIECE]; n_bands];
        let mut targets: Vec<_> =
            strip.into_outer_iter_mut().filter_map(|band| band.into_slice()).collect();
        for (y, columns) in rows.flat_map(|y| ranges(layout.width, PIECE).map(move |at| (y, at))) {
            stored.read(context.level, y, columns.clone(), &mut bands);
            for ((rest, band), ends) in targets.iter_mut().zip(&bands).zip(ends.rows()) {
                let target = rest.split_off_mut(..columns.len()).expect("rows are whole");
                let (black, gain) = (ends[0], (ends[1] - ends[0]).recip());
                dispatch!(context.level, _ => for (target, value) in target.iter_mut().zip(band) {
                    let scaled = ((value - black) * gain) as f32;
                    *target = if scaled > 0.0 { scaled.min(1.0) } else { 0.0 };
                });
            }
        }
    })?;
    Ok(scaled)
}
