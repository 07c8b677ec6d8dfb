//! Savitzky-Golay sharpening, which turns a disc's wide ridge and its phantom peaks into one peak.

use std::f64::consts::PI;

use fearless_simd::dispatch;
use ndarray::{Array4, Axis};

use crate::base::stencil::{LANES, Stencil};
use crate::image::filters::{Plane, STRIP};
use crate::{Context, Result};

/// Gradients under discs of one radius, and their weight in each sum.
pub struct Layer {
    pub radius: f32,
    pub gains: Vec<f32>,
}

/// `(N, K, h, w)` sums of the sharpened `(layers, K, h, w)` gradients and the enlarged `coarser` sums.
pub fn sharpen_and_add(
    raw: &Array4<f32>,
    layers: &[Layer],
    n_sums: usize,
    coarser: Option<&Array4<f32>>,
    context: &Context,
) -> Result<Array4<f32>> {
    let (_, n_orientations, height, width) = raw.dim();
    let mut sums = context.zeros((n_sums, n_orientations, height, width));
    context.try_map(sums.axis_iter_mut(Axis(1)).enumerate(), |(k, mut sums)| {
        let angle = k as f64 * PI / n_orientations as f64;
        let sharpeners: Vec<_> = (layers.iter().enumerate())
            .map(|(index, layer)| {
                let stride = plane(raw, index, k).padded_width(layer.radius as usize);
                (sharpener(layer.radius, angle, stride), stride)
            })
            .collect();
        let (mut scratch, mut sharpened) = (Vec::new(), vec![0.0; width.next_multiple_of(LANES)]);
        for (top, mut strip) in (0..).step_by(STRIP).zip(sums.axis_chunks_iter_mut(Axis(1), STRIP)) {
            context.check()?;
            let n_rows = strip.shape()[1];
            let mut strips: Vec<_> = strip.outer_iter_mut().filter_map(|sum| sum.into_slice()).collect();
            if let Some(coarser) = coarser {
                for (index, rows) in strips.iter_mut().enumerate() {
                    for (y, row) in (top..).zip(rows.chunks_mut(width)) {
                        plane(coarser, index, k).enlarge_row(context.level, y, &mut scratch, row);
                    }
                }
            }
            for (index, (layer, (sharpener, stride))) in layers.iter().zip(&sharpeners).enumerate() {
                plane(raw, index, k).pad_rows(top, n_rows, layer.radius as usize, &mut scratch);
                for y in 0..n_rows {
                    sharpener.apply(context.level, &scratch[y * stride..], &mut sharpened);
                    for (rows, &gain) in strips.iter_mut().zip(&layer.gains).filter(|(_, gain)| **gain != 0.0) {
                        let row = rows[y * width..][..width].iter_mut().zip(&sharpened);
                        dispatch!(context.level, _ => row.for_each(|(sum, value)| *sum += gain * value));
                    }
                }
            }
        }
        Ok(())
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
