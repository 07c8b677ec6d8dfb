//! Savitzky-Golay sharpening, which turns a disc's wide ridge and its phantom peaks into one peak.

use std::f64::consts::PI;

use fearless_simd::dispatch;
use ndarray::{Array3, Axis};

use super::tiles::Gradients;
use crate::base::stencil::{LANES, Stencil};
use crate::base::strips::ranges;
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
    coarser: Option<&[Array3<f32>]>,
    shape: [usize; 4],
    context: &Context,
) -> Result<Vec<Array3<f32>>> {
    let [n_sums, n_orientations, height, width] = shape;
    let sharpeners = context.map(0..layers.len() * n_orientations, |index| {
        let (layer, k) = (&layers[index / n_orientations], index % n_orientations);
        let angle = k as f64 * PI / n_orientations as f64;
        sharpener(layer.radius, angle, raw.padded_width(layer.radius as usize))
    })?;
    let mut sums =
        Vec::from_iter((0..n_sums).map(|_| context.zeros((n_orientations, height, width))));
    let places = (0..n_orientations).flat_map(|k| ranges(height, STRIP).map(move |rows| (k, rows)));
    let mut unfilled: Vec<_> = sums.iter_mut().flat_map(Array3::as_slice_mut).collect();
    let tasks = places.map(|(k, rows)| {
        let strips = unfilled.iter_mut().flat_map(|sum| sum.split_off_mut(..rows.len() * width));
        (k, rows.start, rows.len(), Vec::from_iter(strips))
    });
    context.for_each(tasks, |(k, top, n_rows, mut strips)| {
        let (mut scratch, mut sharpened) = (Vec::new(), vec![0.0; width.next_multiple_of(LANES)]);
        if let Some(coarser) = coarser {
            for (rows, coarser) in strips.iter_mut().zip(coarser) {
                let coarser = plane(coarser, k);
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

fn plane(planes: &Array3<f32>, k: usize) -> Plane<'_> {
    let plane = planes.index_axis(Axis(0), k);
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
