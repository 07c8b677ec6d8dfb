//! Savitzky-Golay sharpening, which turns a disc's wide ridge and its phantom peaks into one peak.

use std::f64::consts::PI;

use fearless_simd::dispatch;
use ndarray::{Array4, Axis};

use super::tiles::Gradients;
use crate::base::stencil::{LANES, Stencil};
use crate::image::filters::{Plane, STRIP};
use crate::{Context, Result};

/// Gradients under discs of one radius, and their weight in each sum.
pub struct Layer {
    pub radius: f32,
    pub gains: Vec<f32>,
}

/// Sums of the sharpened `layers` of the `raw` gradients, and of the enlarged `coarser` sums.
/// The `shape` is `(N, K, h, w)`.
pub fn sharpen_and_add(
    raw: &Gradients,
    layers: &[Layer],
    coarser: Option<&Array4<f32>>,
    shape: [usize; 4],
    context: &Context,
) -> Result<Array4<f32>> {
    let [_, n_orientations, _, width] = shape;
    let sharpeners = context.map(0..layers.len() * n_orientations, |index| {
        let (layer, k) = (&layers[index / n_orientations], index % n_orientations);
        let angle = k as f64 * PI / n_orientations as f64;
        sharpener(layer.radius, angle, raw.padded_width(layer.radius as usize))
    })?;
    let mut sums = context.zeros(shape);
    let mut planes: Vec<_> = sums.axis_iter_mut(Axis(1)).collect();
    let strips = planes.iter_mut().enumerate().flat_map(|(k, planes)| {
        let strips = (0..).step_by(STRIP).zip(planes.axis_chunks_iter_mut(Axis(1), STRIP));
        strips.map(move |(top, strip)| (k, top, strip))
    });
    context.for_each(strips, |(k, top, mut strip)| {
        let (mut scratch, mut sharpened) = (Vec::new(), vec![0.0; width.next_multiple_of(LANES)]);
        let n_rows = strip.shape()[1];
        let mut strips: Vec<_> = strip.outer_iter_mut().flat_map(|sum| sum.into_slice()).collect();
        if let Some(coarser) = coarser {
            for (index, rows) in strips.iter_mut().enumerate() {
                let coarser = plane(coarser, index, k);
                for (y, row) in (top..).zip(rows.chunks_mut(width)) {
                    coarser.enlarge_row(context.level, y, &mut scratch, row);
                }
            }
        }
        for (layer, index) in layers.iter().zip((k..).step_by(n_orientations)) {
            let margin = layer.radius as usize;
            raw.pad_rows(index, top..top + n_rows, margin, &mut scratch);
            for y in 0..n_rows {
                let source = &scratch[y * raw.padded_width(margin)..];
                sharpeners[index].apply(context.level, source, &mut sharpened);
                for (rows, &gain) in strips.iter_mut().zip(&layer.gains).filter(|to| *to.1 != 0.0) {
                    let row = rows[y * width..][..width].iter_mut().zip(&sharpened);
                    dispatch!(context.level, _ => row.for_each(|(sum, value)| *sum += gain * value));
                }
            }
        }
    })?;
    Ok(sums)
}

fn plane(planes: &Array4<f32>, index: usize, k: usize) -> Plane<'_> {
    let plane = planes.index_axis(Axis(0), index).index_axis_move(Axis(0), k);
    Plane { values: plane.to_slice().expect("planes are row-major"), width: plane.ncols() }
}

/// The centre value of a least-squares parabola across a boundary that runs at `angle`, fitted
/// over an ellipse. It reads rows of length `stride`, from the corner of a margin of `radius`.
fn sharpener(radius: f32, angle: f64, stride: usize) -> Stencil {
    let (reach, (sin, cos)) = (radius as isize, angle.sin_cos());
    let (wide, narrow) = (f64::from(radius), f64::from(radius / 4.0).max(1.5));
    let mut taps = Vec::new();
    for (y, x) in (-reach..=reach).flat_map(|y| (-reach..=reach).map(move |x| (y, x))) {
        let (along, across) = (y as f64 * cos + x as f64 * sin, x as f64 * cos - y as f64 * sin);
        if (across / wide).powi(2) + (along / narrow).powi(2) <= 1.0 + 1e-9 {
            taps.push(((y + reach) as usize * stride + (x + reach) as usize, across * across));
        }
    }
    // The ellipse is symmetric, so the linear term drops out of the normal equations.
    let [m0, m2, m4] = [0, 1, 2].map(|power| taps.iter().map(|tap| tap.1.powi(power)).sum::<f64>());
    let weight = |squared: f64| ((m4 - m2 * squared) / (m0 * m4 - m2 * m2)) as f32;
    Stencil::from_taps(taps.into_iter().map(|(offset, squared)| (offset, weight(squared))))
}
