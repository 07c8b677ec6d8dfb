//! Savitzky-Golay sharpening, which turns a disc's wide ridge and its phantom peaks into one peak.

use crate::stencil::Stencil;

/// The cells that [`sharpener`] reads on each side.
pub fn margin(radius: f32) -> usize {
    radius as usize
}

/// The centre value of a least-squares parabola across a boundary that runs at `angle`, fitted
/// over an ellipse. It reads rows of length `stride`, from the corner of the margin.
pub fn sharpener(radius: f32, angle: f64, stride: usize) -> Stencil {
    let (reach, (sin, cos)) = (margin(radius) as isize, angle.sin_cos());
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
