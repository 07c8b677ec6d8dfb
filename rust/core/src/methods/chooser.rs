//! What the choice of a model sees of a thumbnail: an encoder's responses, colours and grain.

use std::array::from_fn;
use std::f64::consts::TAU;

use fearless_simd::dispatch;
use ndarray::ArrayView3;

use crate::base::stencil::LANES;
use crate::image::blocks::Bands;
use crate::image::network::Network;
use crate::{Context, Result, ensure};

const SIDE: usize = 256;
/// About that of the photographs which the encoder was fitted to.
const CONTRAST: f32 = 0.3;
const N_OCTAVES: usize = 6;
const TINY: f32 = 1e-4;

/// Describes a `(C, 256, 256)` thumbnail. Fewer than three bands are repeated.
///
/// For each of the `encoder`'s outputs come the roots of its channels' means, then those of their
/// deviations. Then follow 14 statistics of colour, and 7 of grain for each of 6 octaves.
pub fn describe(
    thumbnail: ArrayView3<f32>,
    encoder: &Network,
    context: &Context,
) -> Result<Vec<f32>> {
    let bands = Bands::new(thumbnail)?;
    ensure!([bands.height, bands.width] == [SIDE; 2], "a thumbnail is {SIDE} pixels a side");
    let planes: Vec<_> = bands.values.chunks(SIDE * SIDE).cycle().take(3).collect();
    let (mean, gain) = dispatch!(context.level, _ => standard(&planes));
    let respond = || -> Result<_> {
        let mut half = Vec::with_capacity(3 * SIDE * SIDE / 4);
        dispatch!(context.level, _ => {
            for plane in &planes {
                half.extend(halved(plane, SIDE));
            }
            for value in &mut half {
                // A few bright specks should not drown all else.
                let standard = (*value - mean) * gain;
                *value = standard / (1.0 + standard.abs()).sqrt();
            }
        });
        let image = ArrayView3::from_shape((3, SIDE / 2, SIDE / 2), &half).expect("three planes");
        let image = &image * CONTRAST;
        let (responses, colors) =
            context.join(|| responses(image.view(), encoder, context), || colors(&half));
        Ok([responses?, colors].concat())
    };
    let (features, grain) = context.join(respond, || {
        dispatch!(context.level, _ => {
            let pixels = planes[0].iter().zip(planes[1]).zip(planes[2]);
            let mut grey = vec![0.0; SIDE * SIDE];
            for (grey, ((r, g), b)) in grey.iter_mut().zip(pixels) {
                *grey = ((r - mean) + (g - mean) + (b - mean)) * gain;
            }
            grain(grey)
        })
    });
    Ok([features?, grain].concat())
}

fn responses(image: ArrayView3<f32>, encoder: &Network, context: &Context) -> Result<Vec<f32>> {
    let pooled = context.try_map(encoder.run(&[image], context)?, |output| {
        let (output, mut means, mut deviations) = (Bands::new(output.view())?, vec![], vec![]);
        dispatch!(context.level, _ => for plane in output.planes() {
            let (mean, deviation) = moments(&[plane]);
            means.push(mean.sqrt());
            deviations.push(deviation.sqrt());
        });
        Ok([means, deviations].concat())
    })?;
    Ok(pooled.concat())
}

/// Tells how far colours stray from one hue and from grey, and how brightness is spread.
fn colors(planes: &[f32]) -> Vec<f32> {
    let size = planes.len() / 3;
    let bands: [Vec<_>; 3] =
        from_fn(|band| planes[band * size..][..size].iter().step_by(7).copied().collect());
    let (count, means) = (bands[0].len(), bands.each_ref().map(|band| moments(&[band]).0));
    let covariance = |i: usize, j: usize| {
        let products = bands[i].iter().zip(&bands[j]).map(|(a, b)| (a - means[i]) * (b - means[j]));
        products.map(f64::from).sum::<f64>() / (count - 1) as f64
    };
    let hues = lesser_eigenvalues(
        [0, 1, 2].map(|i| covariance(i, i)),
        [(1, 2), (0, 2), (0, 1)].map(|(i, j)| covariance(i, j)),
    );
    let hues = hues.map(|hue| hue.max(0.0) as f32);
    let (grey, tint) = moments(&[&means]);
    let is_grey = tint + hues[1] < 10.0 * TINY;
    let mut tones: Vec<_> =
        (0..count).map(|x| (bands[0][x] + bands[1][x] + bands[2][x]) / 3.0).collect();
    [
        &hues.map(|hue| (hue + TINY).ln())[..],
        &means.map(|mean| mean - grey),
        &[(tint + 0.01).ln(), f32::from(is_grey)],
        &quantiles(&mut tones, [0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995]),
    ]
    .concat()
}

/// The least two of a symmetric 3 x 3 matrix, by the cosine formula for the roots of a cubic.
///
/// Each of the entries off the `diagonal` stands at the index of the row and column that it lacks.
fn lesser_eigenvalues(diagonal: [f64; 3], [yz, xz, xy]: [f64; 3]) -> [f64; 2] {
    let mean = diagonal.iter().sum::<f64>() / 3.0;
    let [x, y, z] = diagonal.map(|value| value - mean);
    let radius = ((x * x + y * y + z * z + 2.0 * (yz * yz + xz * xz + xy * xy)) / 6.0).sqrt();
    let determinant = x * y * z + 2.0 * yz * xz * xy - x * yz * yz - y * xz * xz - z * xy * xy;
    let cosine = determinant / (2.0 * radius.powi(3)).max(f64::MIN_POSITIVE);
    [1.0, 2.0].map(|turn| {
        mean + 2.0 * radius * ((cosine.clamp(-1.0, 1.0).acos() + turn * TAU) / 3.0).cos()
    })
}

/// Measures the steps between neighbours in each octave: down, across and on the diagonal.
#[inline(always)]
fn grain(mut grey: Vec<f32>) -> Vec<f32> {
    let (_, gain) = standard(&[&grey]);
    let (mut statistics, mut steps) = (Vec::new(), Vec::new());
    for octave in 0..N_OCTAVES {
        let (side, mut means) = (SIDE >> octave, [0.0; 3]);
        for (mean, (down, across)) in means.iter_mut().zip([(1, 0), (0, 1), (1, 1)]) {
            steps.clear();
            for y in (0..side - 1).step_by((8 >> octave).max(1)) {
                let (here, there) = (&grey[y * side..][..side], &grey[(y + down) * side..][..side]);
                steps.extend(here.iter().zip(&there[across..]).map(|(a, b)| (a - b).abs() * gain));
            }
            *mean = (sum(&steps, |step| step) / steps.len() as f32 + 0.01).ln();
        }
        statistics.extend(means);
        statistics.extend(quantiles(&mut steps, [0.15, 0.5, 0.95]).map(|step| (step + 0.01).ln()));
        statistics.push((means[0] - means[1]).abs());
        grey = halved(&grey, side);
    }
    statistics
}

/// The values at some rising `shares` of the way through their order.
fn quantiles<const N: usize>(values: &mut [f32], shares: [f64; N]) -> [f32; N] {
    let (count, mut end, mut found) = (values.len() as f64, values.len(), [0.0; N]);
    for (quantile, share) in found.iter_mut().zip(shares).rev() {
        let rank = (share * count) as usize;
        *quantile = *values[..end].select_nth_unstable_by(rank, f32::total_cmp).1;
        end = rank + 1;
    }
    found
}

/// The mean of some planes of the thumbnail, and what brings their deviation to 1.
#[inline(always)]
fn standard(planes: &[&[f32]]) -> (f32, f32) {
    let rows: Vec<_> = planes.iter().flat_map(|plane| plane.chunks(SIDE).step_by(3)).collect();
    let (mean, deviation) = moments(&rows);
    (mean, deviation.max(TINY).recip())
}

/// The mean and the standard deviation of the values of some rows of one length.
#[inline(always)]
fn moments(rows: &[&[f32]]) -> (f32, f32) {
    let (count, mut total, mut squares) = ((rows.len() * rows[0].len()) as f64, 0.0, 0.0);
    for row in rows {
        total += f64::from(sum(row, |value| value));
    }
    let mean = (total / count) as f32;
    for row in rows {
        squares += f64::from(sum(row, |value| (value - mean) * (value - mean)));
    }
    (mean, (squares / count).sqrt() as f32)
}

/// Adds up a `term` of each value, in an order that suits vectors.
#[inline(always)]
fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let ((vectors, rest), mut lanes) = (values.as_chunks::<LANES>(), [0.0; LANES]);
    for vector in vectors {
        lanes.iter_mut().zip(vector).for_each(|(lane, &value)| *lane += term(value));
    }
    rest.iter().map(|&value| term(value)).chain(lanes).sum()
}

/// The means of 2 x 2 pixels of a square plane.
#[inline(always)]
fn halved(plane: &[f32], side: usize) -> Vec<f32> {
    let mut half = vec![0.0; plane.len() / 4];
    for (means, rows) in half.chunks_mut(side / 2).zip(plane.chunks(2 * side)) {
        let (upper, lower) = (rows[..side].as_chunks().0, rows[side..].as_chunks().0);
        for (mean, ([a, b], [c, d])) in means.iter_mut().zip(upper.iter().zip(lower)) {
            *mean = ((a + c) + (b + d)) / 4.0;
        }
    }
    half
}
