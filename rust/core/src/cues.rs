//! Oriented histogram gradients, and the weighted sums of them that are mPb and local gPb.
//!
//! A large disc is a small one on pooled histograms. Sharpening and enlarging are linear, so
//! cues of one scale are summed first, and each scale is added to the enlarged coarser ones.

mod disc;
mod sharpen;
mod votes;

use std::f64::consts::PI;

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use ndarray::{Array3, Array4, ArrayView2, ArrayView3, Axis, aview1};
use rayon::prelude::*;

pub use self::disc::Split;
use self::disc::{Disc, MAX_ORIENTATIONS, TILE_WIDTH};
use self::votes::{Channel, MAX_BINS, Votes, Window};
use crate::filters::{Plane, STRIP};
use crate::grid::{ensure_indexable, row_major};
use crate::stencil::LANES;
use crate::{Context, Result, ensure};

const TILE_HEIGHT: usize = 32;
const MAX_HALVINGS: usize = 4;

/// One channel seen through one disc.
#[derive(Clone, Copy)]
pub struct Cue {
    pub channel: usize,
    /// In pixels.
    pub radius: f32,
    /// The disc lies on cells of `2^halvings` pixels a side.
    pub halvings: usize,
}

/// `(K, H, W)` distances in `[0, 1]` between the two parts of a disc around each pixel.
///
/// `places` are bins from 0 to 255: labels, or measurements if `is_smooth`. The border is mirrored.
pub fn histogram_gradient(
    places: ArrayView2<f32>,
    is_smooth: bool,
    radius: f32,
    split: Split,
    context: &Context,
) -> Result<Array3<f32>> {
    let values = row_major(places);
    let channels = as_channels(&values, places.insert_axis(Axis(0)).shape(), &[is_smooth])?;
    let terms = [(channels[0], vec![1.0])];
    let sums = gradient_sums(&terms, &Disc::new(radius, split)?, 1, context)?;
    Ok(sums.index_axis_move(Axis(0), 0))
}

/// `(N, K, H, W)` sums of sharpened cues, with `(N, cues)` weights, over `(C, H, W)` channels.
pub fn weighted_cues(
    places: ArrayView3<f32>,
    are_smooth: &[bool],
    cues: &[Cue],
    weights: ArrayView2<f32>,
    n_orientations: usize,
    context: &Context,
) -> Result<Array4<f32>> {
    let values = row_major(places);
    let channels = as_channels(&values, places.shape(), are_smooth)?;
    ensure!(weights.ncols() == cues.len(), "weights need a column for each cue");
    ensure!((1..=64).contains(&weights.nrows()), "there must be 1 to 64 sums");
    ensure!((1..=MAX_ORIENTATIONS).contains(&n_orientations), "too many or too few orientations");
    let is_valid = |cue: &Cue| cue.channel < channels.len() && cue.halvings <= MAX_HALVINGS;
    ensure!(cues.iter().all(is_valid), "a cue names no channel, or is pooled too far");

    let mut coarser = None;
    for halvings in (0..=cues.iter().map(|cue| cue.halvings).max().unwrap_or(0)).rev() {
        let pool = 1 << halvings;
        let mut members: Vec<_> = (cues.iter().zip(weights.columns()))
            .filter(|(cue, weights)| cue.halvings == halvings && weights.iter().any(|&w| w != 0.0))
            .collect();
        members.sort_by(|a, b| a.0.radius.total_cmp(&b.0.radius));
        let mut scales = Vec::new();
        for family in members.chunk_by(|a, b| a.0.radius == b.0.radius) {
            let radius = family[0].0.radius / pool as f32;
            let disc = Disc::new(radius, Split::Lines(n_orientations))?;
            let terms: Vec<_> = family
                .iter()
                .map(|(cue, weights)| (channels[cue.channel], weights.to_vec()))
                .collect();
            scales.push((radius, gradient_sums(&terms, &disc, pool, context)?));
        }
        let [height, width] = [1, 2].map(|axis| places.shape()[axis].div_ceil(pool));
        let shape = (weights.nrows(), n_orientations, height, width);
        coarser = Some(sharpen_and_add(&scales, coarser.as_ref(), shape, context)?);
    }
    Ok(coarser.expect("the full size is always visited"))
}

fn as_channels<'a>(
    values: &'a [f32],
    shape: &[usize],
    smooth: &[bool],
) -> Result<Vec<Channel<'a>>> {
    ensure_indexable("channels", shape)?;
    ensure!(smooth.len() == shape[0], "each channel must be smooth or not");
    let highest = values.iter().map(|place| place.to_bits()).fold(0, u32::max);
    ensure!(highest < (MAX_BINS as f32).to_bits(), "bins must lie between 0 and 255");
    let planes = values.chunks(shape[1] * shape[2]).map(|values| Plane { values, width: shape[2] });
    Ok(planes.zip(smooth).map(|(plane, &is_smooth)| Channel { plane, is_smooth }).collect())
}

/// `(N, K, h, w)` sums of one disc's gradients on pooled cells; each channel has `N` weights.
fn gradient_sums(
    terms: &[(Channel, Vec<f32>)],
    disc: &Disc,
    pool: usize,
    context: &Context,
) -> Result<Array4<f32>> {
    let (plane, n_sums) = (terms[0].0.plane, terms[0].1.len());
    let (height, width) = (plane.height().div_ceil(pool), plane.width.div_ceil(pool));
    let mut sums = Array3::zeros((n_sums * disc.n_outputs(), height, width));
    // Rows are shared out evenly: a last tile of one row would be all margin.
    let tile_height = height.div_ceil(height.div_ceil(TILE_HEIGHT.max(4 * disc.margin())));
    let mut strips: Vec<_> = sums.axis_chunks_iter_mut(Axis(1), tile_height).collect();
    let tiles: Vec<_> = (strips.iter_mut().enumerate())
        .flat_map(|(row, strip)| {
            let tiles = strip.axis_chunks_iter_mut(Axis(2), TILE_WIDTH).enumerate();
            tiles.map(move |(column, tile)| (row * tile_height, column * TILE_WIDTH, tile))
        })
        .collect();
    tiles.into_par_iter().try_for_each_init(Votes::default, |votes, (top, left, mut tile)| {
        let (margin, (n_planes, n_rows, n_columns)) = (disc.margin(), tile.dim());
        let [top, left] = [top, left].map(|start| start as isize - margin as isize);
        let window = Window { top, left, height: n_rows + 2 * margin, width: disc.stride(), pool };
        let mut rows = vec![[0.0; TILE_WIDTH]; n_rows * n_planes];
        for term in terms {
            dispatch!(context.level, simd => add_gradient(simd, term, disc, window, votes, &mut rows, context))?;
        }
        for (index, mut plane) in tile.outer_iter_mut().enumerate() {
            for (mut target, row) in plane.outer_iter_mut().zip(rows.chunks(n_planes)) {
                target.assign(&aview1(&row[index][..n_columns]));
            }
        }
        Ok(())
    })?;
    let shape = (n_sums, disc.n_outputs(), height, width);
    Ok(sums.into_shape_with_order(shape).expect("only the first axis is split"))
}

/// Adds one channel's share to a tile laid out as `[row][sum][orientation]`.
#[inline(always)]
fn add_gradient<S: Simd>(
    simd: S,
    (channel, weights): &(Channel, Vec<f32>),
    disc: &Disc,
    window: Window,
    votes: &mut Votes,
    tile: &mut [[f32; TILE_WIDTH]],
    context: &Context,
) -> Result<()> {
    let bins = votes.count(simd, *channel, window);
    let mut scratch = [[S::f32s::splat(simd, 0.0); _]; _];
    let mut distances = vec![[0.0; TILE_WIDTH]; disc.n_outputs()];
    for (y, rows) in tile.chunks_mut(weights.len() * distances.len()).enumerate() {
        context.check()?;
        distances.fill([0.0; TILE_WIDTH]);
        for plane in bins.clone() {
            disc.add_bin(simd, plane, y, &mut distances, &mut scratch);
        }
        for (sums, weight) in rows.chunks_mut(distances.len()).zip(weights) {
            for (sum, distance) in sums.as_flattened_mut().iter_mut().zip(distances.as_flattened())
            {
                *sum += weight * distance;
            }
        }
    }
    Ok(())
}

/// Adds up the sharpened sums of each radius and the enlarged sums of the `coarser` cells.
fn sharpen_and_add(
    scales: &[(f32, Array4<f32>)],
    coarser: Option<&Array4<f32>>,
    shape: (usize, usize, usize, usize),
    context: &Context,
) -> Result<Array4<f32>> {
    fn plane(sums: &Array4<f32>, index: usize) -> Plane<'_> {
        let (_, _, height, width) = sums.dim();
        let values = sums.as_slice().expect("sums are row-major");
        Plane { values: &values[index * height * width..][..height * width], width }
    }
    let (n_sums, n_orientations, height, width) = shape;
    let mut totals = vec![0.0; n_sums * n_orientations * height * width];
    totals.par_chunks_mut(height * width).enumerate().try_for_each(|(index, total)| {
        let angle = (index % n_orientations) as f64 * PI / n_orientations as f64;
        let (mut scratch, mut sharpened) = (Vec::new(), vec![0.0; width.next_multiple_of(LANES)]);
        if let Some(coarser) = coarser {
            for (y, row) in total.chunks_mut(width).enumerate() {
                plane(coarser, index).enlarge_row(context.level, y, &mut scratch, row);
            }
        }
        for (radius, sums) in scales {
            let (source, margin) = (plane(sums, index), sharpen::margin(*radius));
            let stride = source.padded_width(margin);
            let sharpener = sharpen::sharpener(*radius, angle, stride);
            for (strip, rows) in total.chunks_mut(STRIP * width).enumerate() {
                context.check()?;
                source.pad_rows(strip * STRIP, rows.len() / width, margin, &mut scratch);
                for (y, row) in rows.chunks_mut(width).enumerate() {
                    sharpener.apply(context.level, &scratch[y * stride..], &mut sharpened);
                    row.iter_mut().zip(&sharpened).for_each(|(sum, value)| *sum += value);
                }
            }
        }
        Ok(())
    })?;
    Ok(Array4::from_shape_vec(shape, totals).expect("one value a cell"))
}
