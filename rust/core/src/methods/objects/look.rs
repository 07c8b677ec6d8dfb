//! How much a region looks like one whole object, from sums that add up when regions merge.

use std::array::from_fn;
use std::f64::consts::PI;

use super::sums::N_SUMS;
use crate::image::pointwise::{exp, ln};

pub const N_FEATURES: usize = 11;

/// In pixels. The network tells a size as the logarithm of a radius over this.
pub const UNIT_RADIUS: f32 = 11.0;

/// What the sums say of a region.
#[derive(Clone, Copy, Default)]
pub struct Look {
    /// The logarithms of its area in working pixels, of how much longer than wide it is, and of its
    /// second moment against that of a full ellipse.
    ///
    /// Then its mean boundary, foreground and trust.
    ///
    /// Then the logarithms of how far the votes point from its centroid, in radii; how far their
    /// mean does; how far they point from each other; the voted radius over its own; and the
    /// scatter of that.
    pub features: [f32; N_FEATURES],
    /// Where the votes place the object that it is part of, and how large they make it.
    pub centre: [f64; 3],
    pub radius: f32,
}

/// Describes a region by its [`super::sums::basin_sums`]. A pixel is `scale` working pixels wide.
#[inline(always)]
pub fn look(sums: &[f64; N_SUMS], scale: f64) -> Look {
    let area = sums[0];
    let (per_pixel, per_weight) = (area.recip(), (sums[9] + 1e-9).recip());
    let [y, x, yy, xx, yx, boundary, foreground, trust] = from_fn(|i| sums[1 + i] * per_pixel);
    let [wy, wx, distances, u, v, squares, outward, size, sizes] =
        from_fn(|i| sums[10 + i] * per_weight);

    let (yy, xx, yx) = (yy - y * y + 1.0 / 12.0, xx - x * x + 1.0 / 12.0, yx - y * x);
    let determinant = (yy * xx - yx * yx).max(1e-3).sqrt();
    let radius = exp((size as f32).clamp(-4.0, 8.0)) * UNIT_RADIUS;
    let voted = f64::from(radius);
    let (per_radius, per_voted) = ((PI * per_pixel).sqrt(), voted.recip());
    let spread = distances - wy * wy - wx * wx;
    let inward = outward - wy * u - wx * v;
    let variance = squares - u * u - v * v;
    let drift = (u + (wy - y) * per_radius).powi(2) + (v + (wx - x) * per_radius).powi(2);
    let scatter_in = |unit: f64| variance + (2.0 * inward + spread * unit) * unit;

    let squashed = |square: f64| square.clamp(0.0, 25.0) + 0.01;
    let [area, length, looseness, misfit, drift, scatter, gap, sizes] = logarithms([
        (area * scale * scale).clamp(1.0, 1e5),
        ((yy + xx) / determinant).max(2.0),
        (4.0 * PI * determinant * per_pixel).clamp(0.5, 20.0),
        squashed(drift + scatter_in(per_radius)),
        squashed(drift),
        squashed(scatter_in(per_voted)),
        (voted * per_radius).clamp(0.1, 20.0),
        squashed(4.0 * (sizes - size * size)),
    ]);
    let [b, f, t] = [boundary as f32, foreground as f32, trust as f32];
    Look {
        features: [area, length, looseness, b, f, t, misfit, drift, scatter, gap, sizes],
        centre: [wy + voted * u, wx + voted * v, 0.0],
        radius,
    }
}

/// Several at once cost no more than one.
#[inline(always)]
pub fn logarithms<const N: usize>(values: [f64; N]) -> [f32; N] {
    let mut logarithms = [0.0; N];
    for (logarithm, &value) in logarithms.iter_mut().zip(&values) {
        *logarithm = ln(value as f32);
    }
    logarithms
}
