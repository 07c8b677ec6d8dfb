//! How much a region looks like one whole object, from sums that add up when regions merge.

use std::array::from_fn;
use std::f64::consts::PI;

use super::sums::N_SUMS;
use crate::image::pointwise::{exp, ln};
use crate::methods::scoring::{LANES, Lanes};

pub const N_FEATURES: usize = 11;

/// In pixels. The network tells a size as the logarithm of a radius over this.
pub const UNIT_RADIUS: f32 = 11.0;

/// What the sums say of a region, or of one in each lane.
#[derive(Clone, Copy, Default)]
pub struct Look<Single = f32, Double = f64> {
    /// The logarithms of its area in working pixels, of how much longer than wide it is, and of its
    /// second moment against that of a full ellipse.
    ///
    /// Then its mean boundary, foreground and trust.
    ///
    /// Then the logarithms of how far the votes point from its centroid, in radii; how far their
    /// mean does; how far they point from each other; the voted radius over its own; and the
    /// scatter of that.
    pub features: [Single; N_FEATURES],
    /// Where the votes place the object that it is part of, and how large they make it.
    pub centre: [Double; 3],
    pub radius: Single,
}

pub type Looks = Look<Lanes<f32>, Lanes<f64>>;

impl Looks {
    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Look {
        let (features, centre) = (lane_of(&self.features, lane), lane_of(&self.centre, lane));
        Look { features, centre, radius: self.radius[lane] }
    }
}

#[inline(always)]
pub fn lane_of<T: Copy, const N: usize>(rows: &[Lanes<T>; N], lane: usize) -> [T; N] {
    from_fn(|row| rows[row][lane])
}

#[inline(always)]
pub fn set_lane<T>(rows: &mut [Lanes<T>], lane: usize, values: impl IntoIterator<Item = T>) {
    rows.iter_mut().zip(values).for_each(|(row, value)| row[lane] = value);
}

/// Describes regions by their [`super::sums::basin_sums`]. A pixel is `scale` working pixels wide.
#[inline(always)]
pub fn looks(sums: &[Lanes<f64>; N_SUMS], scale: f64) -> Looks {
    let mut looks = Looks::default();
    for lane in 0..LANES {
        let Look { features, centre, radius } = look(&lane_of(sums, lane), scale);
        set_lane(&mut looks.features, lane, features);
        set_lane(&mut looks.centre, lane, centre);
        looks.radius[lane] = radius;
    }
    looks
}

#[inline(always)]
fn look(sums: &[f64; N_SUMS], scale: f64) -> Look {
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

    Look {
        features: [
            log(area * scale * scale, 1.0, 1e5),
            log((yy + xx) / determinant, 2.0, f32::MAX),
            log(4.0 * PI * determinant * per_pixel, 0.5, 20.0),
            boundary as f32,
            foreground as f32,
            trust as f32,
            squashed(drift + scatter_in(per_radius)),
            squashed(drift),
            squashed(scatter_in(per_voted)),
            log(voted * per_radius, 0.1, 20.0),
            squashed(4.0 * (sizes - size * size)),
        ],
        centre: [wy + voted * u, wx + voted * v, 0.0],
        radius,
    }
}

#[inline(always)]
fn log(value: f64, low: f32, high: f32) -> f32 {
    ln((value as f32).clamp(low, high))
}

#[inline(always)]
fn squashed(square: f64) -> f32 {
    ln((square as f32).clamp(0.0, 25.0) + 0.01)
}
