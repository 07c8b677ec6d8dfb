//! Disc gradients of whole channels, in tiles that stay in cache through all the cues of a scale.

use std::slice::ChunksMut;

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use ndarray::{Array4, Axis};

use super::disc::{Disc, TILE_WIDTH};
use super::votes::{Channel, Votes, Window};
use crate::{Context, Result};

const TILE_HEIGHT: usize = 32;

/// One channel's gradient under one disc, and its weight in each of a run of layers.
pub struct Term {
    pub channel: usize,
    pub disc: usize,
    pub first_layer: usize,
    pub weights: Vec<f32>,
}

/// `(layers, K, h, w)` sums of gradients on pooled cells. The discs have one margin, so that
/// neighbouring terms of one channel share their votes.
pub fn gradient_sums(
    channels: &[Channel],
    discs: &[Disc],
    terms: &[Term],
    pool: usize,
    context: &Context,
) -> Result<Array4<f32>> {
    let plane = channels[0].plane;
    let n_layers =
        terms.iter().map(|term| term.first_layer + term.weights.len()).fold(0, usize::max);
    let (margin, stride, n_outputs) = (discs[0].margin(), discs[0].stride(), discs[0].n_outputs());
    let (height, width) = (plane.height().div_ceil(pool), plane.width.div_ceil(pool));
    let mut sums = context.zeros((n_layers * n_outputs, height, width));
    // Rows are shared out evenly: a last tile of one row would be all margin.
    let tile_height = height.div_ceil(height.div_ceil(TILE_HEIGHT.max(4 * margin)));
    let mut strips: Vec<_> = sums.axis_chunks_iter_mut(Axis(1), tile_height).collect();
    let tiles: Vec<_> = (strips.iter_mut().enumerate())
        .flat_map(|(row, strip)| {
            let tiles = strip.axis_chunks_iter_mut(Axis(2), TILE_WIDTH).enumerate();
            tiles.map(move |(column, tile)| (row * tile_height, column * TILE_WIDTH, tile))
        })
        .collect();
    context.try_map(tiles, |(top, left, mut tile)| {
        let votes = &mut Votes::default();
        let (n_planes, n_rows, n_columns) = tile.dim();
        let [top, left] = [top, left].map(|start| start as isize - margin as isize);
        let window = Window { top, left, height: n_rows + 2 * margin, width: stride, pool };
        let mut rows = vec![[0.0; TILE_WIDTH]; n_rows * n_planes];
        for family in terms.chunk_by(|a, b| a.channel == b.channel) {
            let channel = channels[family[0].channel];
            dispatch!(context.level, simd => votes.count(simd, channel, window));
            for term in family {
                let rows = rows.chunks_mut(n_planes);
                dispatch!(context.level, simd => add_term(simd, term, &discs[term.disc], votes, rows, context))?;
            }
        }
        for (index, mut plane) in tile.outer_iter_mut().enumerate() {
            for (target, row) in plane.outer_iter_mut().zip(rows.chunks(n_planes)) {
                let target = target.into_slice().expect("rows are contiguous");
                target.copy_from_slice(&row[index][..n_columns]);
            }
        }
        Ok(())
    })?;
    let shape = (n_layers, n_outputs, height, width);
    Ok(sums.into_shape_with_order(shape).expect("only the first axis is split"))
}

/// Adds a term to the rows of a tile, each laid out as `[layer][orientation]`.
#[inline(always)]
fn add_term<S: Simd>(
    simd: S,
    term: &Term,
    disc: &Disc,
    votes: &Votes,
    rows: ChunksMut<[f32; TILE_WIDTH]>,
    context: &Context,
) -> Result<()> {
    let mut scratch = [[S::f32s::splat(simd, 0.0); _]; _];
    let mut distances = vec![[0.0; TILE_WIDTH]; disc.n_outputs()];
    for (y, row) in rows.enumerate() {
        context.check()?;
        distances.fill([0.0; TILE_WIDTH]);
        for plane in votes.planes() {
            disc.add_bin(simd, plane, y, &mut distances, &mut scratch);
        }
        let sums = row.chunks_mut(distances.len()).skip(term.first_layer);
        for (sums, weight) in sums.zip(&term.weights) {
            for (sum, distance) in sums.as_flattened_mut().iter_mut().zip(distances.as_flattened())
            {
                *sum += weight * distance;
            }
        }
    }
    Ok(())
}
