//! Carrying labels from an image or a volume to a copy of another size.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16};
use ndarray::{ArrayD, ArrayViewD};

use crate::base::grid::row_major;
use crate::base::strips::Layout;
use crate::base::tasks::split_by_lengths;
use crate::{Context, Result, ensure};

/// The squared difference of colour below which distance alone decides.
const COLOR_NOISE: f32 = 0.005;

/// Carries `labels`, which lie on the `(C, ...)` bands `coarse`, over to the bands `fine`.
///
/// The 4 x 4 cells around each pixel vote for their labels, the more the nearer they are in place
/// and in colour; where the depth changes too, so do those of four planes. So borders follow edges
/// where there are any, and are smooth elsewhere. Label 0 has no vote. The result's regions need
/// not be connected.
pub fn resample_labels(
    labels: ArrayViewD<i32>,
    coarse: ArrayViewD<f32>,
    fine: ArrayViewD<f32>,
    context: &Context,
) -> Result<ArrayD<i32>> {
    let small = Layout::new("labels", labels.shape(), context)?;
    ensure!(
        coarse.shape().get(1..) == Some(labels.shape())
            && (fine.ndim(), fine.shape().first()) == (coarse.ndim(), coarse.shape().first()),
        "the planes do not fit"
    );
    let shape = fine.shape()[1..].to_vec();
    let large = Layout::new("image", &shape, context)?;
    ensure!(!fine.is_empty(), "the image has no bands");
    let (labels, coarse, fine) = (&row_major(labels), &row_major(coarse), &row_major(fine));
    let poll = Poll { labels, coarse, fine, small, large };
    let resampled = if small.depth == large.depth {
        poll.hold(&Vec::from_iter((0..large.depth).map(|z| ([z], [1.0]))), context)?
    } else {
        let spans = Span::all(large.depth, small.depth);
        let layers = spans.iter().flat_map(|span| span.weights.iter().map(|&w| (span.cells, w)));
        poll.hold(&Vec::from_iter(layers), context)?
    };
    Ok(ArrayD::from_shape_vec(shape, resampled).expect("one label a pixel"))
}

struct Poll<'a> {
    labels: &'a [i32],
    coarse: &'a [f32],
    fine: &'a [f32],
    small: Layout,
    large: Layout,
}

impl Poll<'_> {
    /// Decides every pixel, given for each fine plane the `L` coarse ones and their weights.
    fn hold<const L: usize>(
        &self,
        layers: &[([usize; L], [f32; L])],
        context: &Context,
    ) -> Result<Vec<i32>> {
        let Self { small, large, .. } = *self;
        let rows = Span::all(large.height, small.height);
        let columns = Span::all(large.width, small.width);
        let bands: Vec<_> = self.fine.chunks(large.size()).collect();
        let mut resampled = context.filled(large.size(), 0);
        let strips = (0..large.depth).flat_map(|z| rows.iter().map(move |down| (z, down)));
        let lengths = strips.clone().map(|(_, down)| down.weights.len() * large.width);
        let strips = strips.zip(split_by_lengths(&mut resampled, lengths));
        context.for_each(strips, |((z, down), strip)| {
            let (planes, weights) = layers[z];
            let starts = planes.map(|z| down.cells.map(|y| (z * small.height + y) * small.width));
            let first = (z * large.height + down.first) * large.width;
            let bands: Vec<_> = bands.iter().map(|band| &band[first..]).collect();
            let mut ballot = Ballot { weights, candidates: Vec::new(), colors: Vec::new() };
            for across in &columns {
                let cells: [[usize; 16]; L] =
                    starts.map(|starts| from_fn(|lane| starts[lane / 4] + across.cells[lane % 4]));
                let labels = gather(self.labels, &cells);
                let only = labels[0][0];
                if labels.as_flattened().iter().fold(true, |all, &label| all & (label == only)) {
                    let block = strip.chunks_mut(large.width).map(|row| &mut row[across.first..]);
                    block.for_each(|row| row[..across.weights.len()].fill(only));
                    continue;
                }
                ballot.colors.clear();
                ballot.colors.extend(self.coarse.chunks(small.size()).map(|b| gather(b, &cells)));
                dispatch!(context.level, simd => {
                    ballot.list_candidates(&labels);
                    ballot.fill(simd, &bands, down, across, strip);
                });
            }
        })?;
        Ok(resampled)
    }
}

#[inline(always)]
fn gather<T: Copy, const L: usize>(values: &[T], cells: &[[usize; 16]; L]) -> [[T; 16]; L] {
    from_fn(|layer| from_fn(|lane| values[cells[layer][lane]]))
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

/// The sixteen cells around a block of pixels in each of `L` planes, one in each vector lane.
struct Ballot<const L: usize> {
    weights: [f32; L],
    /// Each label, with 1 in the lanes that vote for it.
    candidates: Vec<(i32, [[f32; 16]; L])>,
    colors: Vec<[[f32; 16]; L]>,
}

impl<const L: usize> Ballot<L> {
    #[inline(always)]
    fn list_candidates(&mut self, labels: &[[i32; 16]; L]) {
        self.candidates.clear();
        for &label in labels.as_flattened() {
            if label != 0 && self.candidates.iter().all(|&(known, _)| known != label) {
                let voters =
                    from_fn(|layer| from_fn(|lane| f32::from(labels[layer][lane] == label)));
                self.candidates.push((label, voters));
            }
        }
    }

    #[inline(always)]
    fn fill<S: Simd>(
        &self,
        simd: S,
        bands: &[&[f32]],
        down: &Span,
        across: &Span,
        strip: &mut [i32],
    ) {
        let width = strip.len() / down.weights.len();
        for (y, row_weights) in down.weights.iter().enumerate() {
            let row_weights = f32x16::from_fn(simd, |lane| row_weights[lane / 4]);
            for (pixel, weights) in (y * width + across.first..).zip(&across.weights) {
                let nearness = row_weights * f32x16::from_fn(simd, |lane| weights[lane % 4]);
                let mut votes = [nearness; L];
                for (layer, votes) in votes.iter_mut().enumerate() {
                    let mut distance = f32x16::splat(simd, COLOR_NOISE);
                    for (band, colors) in bands.iter().zip(&self.colors) {
                        let difference = f32x16::load_array(simd, colors[layer]) - band[pixel];
                        distance = difference.mul_add(difference, distance);
                    }
                    *votes = *votes * self.weights[layer] / (distance * distance);
                }
                let (mut winner, mut most) = (0, -1.0);
                for (label, voters) in &self.candidates {
                    let mut share = votes[0] * f32x16::load_array(simd, voters[0]);
                    for layer in 1..L {
                        share += votes[layer] * f32x16::load_array(simd, voters[layer]);
                    }
                    let total = share.reduce_sum();
                    winner = std::hint::select_unpredictable(total > most, *label, winner);
                    most = if total > most { total } else { most };
                }
                strip[pixel] = winner;
            }
        }
    }
}
