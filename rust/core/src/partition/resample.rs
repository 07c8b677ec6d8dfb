//! Moving between an image and a copy of another size.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16};
use ndarray::{Array2, ArrayView2, ArrayView3};
use rayon::prelude::*;

use crate::base::grid::{ensure_indexable, row_major};
use crate::{Context, Result, ensure};

/// The squared difference of colour below which distance alone decides.
const COLOR_NOISE: f32 = 0.005;

/// Carries `labels`, which lie on the `(C, h, w)` planes `coarse`, over to `(C, H, W)` planes.
///
/// The 4 x 4 cells around each pixel vote for their labels, the more the nearer they are in place
/// and in colour. So borders follow edges where there are any, and are smooth elsewhere.
/// Label 0 has no vote. The result's regions need not be connected.
pub fn resample_labels(
    labels: ArrayView2<i32>,
    coarse: ArrayView3<f32>,
    fine: ArrayView3<f32>,
    context: &Context,
) -> Result<Array2<i32>> {
    ensure_indexable("labels", labels.shape())?;
    ensure_indexable("image", &fine.shape()[1..])?;
    ensure!(!fine.is_empty(), "the image has no bands");
    let (n_bands, height, width) = fine.dim();
    ensure!(coarse.dim() == (n_bands, labels.nrows(), labels.ncols()), "the planes do not fit");
    let (rows, columns) = (Span::all(height, labels.nrows()), Span::all(width, labels.ncols()));
    let fine = row_major(fine);
    let mut resampled = vec![0; height * width];
    let mut rest = &mut resampled[..];
    let strips: Vec<_> = (rows.iter())
        .map(|span| (span, rest.split_off_mut(..span.weights.len() * width).expect("spans tile")))
        .collect();
    strips.into_par_iter().try_for_each(|(down, strip)| {
        let mut ballot = Ballot::default();
        for across in &columns {
            let cell = |index: usize| (down.cells[index / 4], across.cells[index % 4]);
            ballot.list_candidates(std::array::from_fn(|index| labels[cell(index)]));
            if let [(only, _)] = ballot.candidates[..] {
                let block = strip.chunks_mut(width).map(|row| &mut row[across.first..]);
                block.for_each(|row| row[..across.weights.len()].fill(only));
                continue;
            }
            ballot.colors.clear();
            let planes = coarse.outer_iter();
            ballot.colors.extend(planes.map(|plane| std::array::from_fn(|index| plane[cell(index)])));
            let planes = &fine[down.first * width..];
            dispatch!(context.level, simd => ballot.fill(simd, planes, height, down, across, strip));
        }
        context.check()
    })?;
    Ok(Array2::from_shape_vec((height, width), resampled).expect("one label a pixel"))
}

/// A run of pixels along one axis that lie between the same four cells.
struct Span {
    first: usize,
    cells: [usize; 4],
    /// Each pixel's cubic B-spline weights on the cells.
    weights: Vec<[f32; 4]>,
}

impl Span {
    fn all(n_pixels: usize, n_cells: usize) -> Vec<Self> {
        let mut spans: Vec<Self> = Vec::new();
        for pixel in 0..n_pixels {
            let place = (pixel as f64 + 0.5) * n_cells as f64 / n_pixels as f64 - 0.5;
            let cells =
                [-1.0, 0.0, 1.0, 2.0].map(|step| ((place + step) as usize).min(n_cells - 1));
            let after = (place - place.floor()) as f32;
            let outer = |t: f32| t * t * t;
            let inner = |t: f32| 4.0 - 6.0 * t * t + 3.0 * t * t * t;
            let weights = [outer(1.0 - after), inner(after), inner(1.0 - after), outer(after)];
            match spans.last_mut() {
                Some(span) if span.cells == cells => span.weights.push(weights),
                _ => spans.push(Self { first: pixel, cells, weights: vec![weights] }),
            }
        }
        spans
    }
}

/// The sixteen cells around a block of pixels, one in each vector lane.
#[derive(Default)]
struct Ballot {
    /// Each label, with 1 in the lanes that vote for it.
    candidates: Vec<(i32, [f32; 16])>,
    colors: Vec<[f32; 16]>,
}

impl Ballot {
    fn list_candidates(&mut self, labels: [i32; 16]) {
        self.candidates.clear();
        for label in labels {
            if label != 0 && self.candidates.iter().all(|&(known, _)| known != label) {
                self.candidates.push((label, labels.map(|other| f32::from(other == label))));
            }
        }
    }

    #[inline(always)]
    fn fill<S: Simd>(
        &self,
        simd: S,
        planes: &[f32],
        height: usize,
        down: &Span,
        across: &Span,
        strip: &mut [i32],
    ) {
        let width = strip.len() / down.weights.len();
        for (y, row_weights) in down.weights.iter().enumerate() {
            let row_weights = f32x16::from_fn(simd, |lane| row_weights[lane / 4]);
            for (pixel, weights) in (y * width + across.first..).zip(&across.weights) {
                let mut distance = f32x16::splat(simd, COLOR_NOISE);
                for (band, &colors) in self.colors.iter().enumerate() {
                    let value = planes[band * height * width + pixel];
                    let difference = f32x16::load_array(simd, colors) - value;
                    distance = difference.mul_add(difference, distance);
                }
                let nearness = row_weights * f32x16::from_fn(simd, |lane| weights[lane % 4]);
                let votes = nearness / (distance * distance);
                let mut most = -1.0;
                for &(label, voters) in &self.candidates {
                    let total = (votes * f32x16::load_array(simd, voters)).reduce_sum();
                    strip[pixel] = if total > most { label } else { strip[pixel] };
                    most = total.max(most);
                }
            }
        }
    }
}
