//! Winograd's minimal filtering F(4, 3), down the columns (Lavin and Gray 2016).
//!
//! Four rows of a convolution of height 3 take six products instead of twelve. The rows are left
//! alone, so that pixels stay in their vector lanes and nothing is shuffled.

use ndarray::{Array4, ArrayView4, Zip, s};

use crate::base::stencil::LANES;

/// The rows of the result that are computed together.
pub const BAND: usize = 4;
/// The products that they take.
pub const POINTS: usize = 6;

/// The single row of weights at a point, for a `(3, columns, inputs, outputs)` kernel.
pub fn kernel_at(point: usize, kernel: ArrayView4<f32>) -> Array4<f32> {
    let [above, middle, below] = [0, 1, 2].map(|y| kernel.slice(s![y..=y, .., .., ..]));
    Zip::from(above).and(middle).and(below).map_collect(|&a, &b, &c| weight(point, [a, b, c]))
}

fn weight(point: usize, [above, middle, below]: [f32; 3]) -> f32 {
    match point {
        0 => above / 4.0,
        1 => -(above + middle + below) / 6.0,
        2 => -(above - middle + below) / 6.0,
        3 => (above + 2.0 * middle + 4.0 * below) / 24.0,
        4 => (above - 2.0 * middle + 4.0 * below) / 24.0,
        _ => below,
    }
}

/// Maps six consecutive rows to the values at the six points.
///
/// Taking differences first leaves exact zeros where the rows are equal, so a flat area stays flat.
#[inline(always)]
fn spread([a, b, c, d, e, f]: [f32; POINTS]) -> [f32; POINTS] {
    let (even, odd) = (e - c, d - b);
    [
        4.0 * (a - c) + even,
        (d + e) - 4.0 * (b + c),
        (e - d) + 4.0 * (b - c),
        even + 2.0 * odd,
        even - 2.0 * odd,
        (f - d) - 4.0 * odd,
    ]
}

/// Maps the products at the six points to four rows of the result.
#[inline(always)]
fn gather([a, b, c, d, e, f]: [f32; POINTS]) -> [f32; BAND] {
    let (near_sum, near_gap, far_sum, far_gap) = (b + c, b - c, d + e, d - e);
    [
        a + near_sum + far_sum,
        near_gap + 2.0 * far_gap,
        near_sum + 4.0 * far_sum,
        near_gap + 8.0 * far_gap + f,
    ]
}

/// Runs [`spread`] along `len` values from each of the `starts`, into runs `step` apart.
#[inline(always)]
pub fn spread_runs(
    rows: &[f32],
    starts: [usize; POINTS],
    len: usize,
    points: &mut [f32],
    step: usize,
) {
    for at in (0..len).step_by(LANES) {
        store(&by_lanes(load(&rows[at..], starts), spread), &mut points[at..], step);
    }
}

/// Runs [`gather`] along six equal runs, and overwrites the first four.
#[inline(always)]
pub fn gather_runs(runs: &mut [f32]) {
    let len = runs.len() / POINTS;
    let starts = std::array::from_fn(|point| point * len);
    for at in (0..len).step_by(LANES) {
        store(&by_lanes(load(&runs[at..], starts), gather), &mut runs[at..], len);
    }
}

type Vector = [f32; LANES];

#[inline(always)]
fn load(values: &[f32], starts: [usize; POINTS]) -> [Vector; POINTS] {
    let mut vectors = [[0.0; LANES]; POINTS];
    for (vector, start) in vectors.iter_mut().zip(starts) {
        vector.copy_from_slice(&values[start..][..LANES]);
    }
    vectors
}

#[inline(always)]
fn store<const N: usize>(vectors: &[Vector; N], values: &mut [f32], step: usize) {
    for (index, vector) in vectors.iter().enumerate() {
        values[index * step..][..LANES].copy_from_slice(vector);
    }
}

#[inline(always)]
fn by_lanes<const N: usize>(
    [a, b, c, d, e, f]: [Vector; POINTS],
    transform: impl Fn([f32; POINTS]) -> [f32; N],
) -> [Vector; N] {
    let mut results = [[0.0; LANES]; N];
    for i in 0..LANES {
        for (result, value) in
            results.iter_mut().zip(transform([a[i], b[i], c[i], d[i], e[i], f[i]]))
        {
            result[i] = value;
        }
    }
    results
}
