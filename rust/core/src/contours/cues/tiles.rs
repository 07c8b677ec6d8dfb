//! Disc gradients of whole channels, in tiles that stay in cache through all the cues of a scale.

use std::ops::Range;

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use ndarray::Array3;

use super::disc::{Disc, TILE_WIDTH};
use super::votes::{Codes, MAX_VOTES, Votes, Window};
use crate::base::grid::mirror;
use crate::base::strips::ranges;
use crate::{Context, Result, ensure};

const TILE_HEIGHT: usize = 32;
/// Rows that pass through all the bins together, so that their distances stay in the first cache.
const BLOCK_HEIGHT: usize = 8;

type Row = [f32; TILE_WIDTH];

/// One channel's gradient under one disc, and its weight in each of a run of layers.
pub struct Term {
    pub channel: usize,
    pub disc: usize,
    pub first_layer: usize,
    pub weights: Vec<f32>,
}

/// Sums of gradients on pooled cells: a plane for each layer and orientation, in that order.
pub struct Gradients {
    pub height: usize,
    pub width: usize,
    n_planes: usize,
    tile_height: usize,
    /// In scan order, each as `[plane][row]`.
    tiles: Vec<Vec<f32>>,
}

impl Gradients {
    /// The discs have one margin, so that neighbouring terms of one channel share their votes.
    pub fn new(
        channels: &[Codes],
        discs: &[Disc],
        terms: &[Term],
        pool: usize,
        context: &Context,
    ) -> Result<Self> {
        let [height, width] = <[_; 2]>::from(channels[0].shape).map(|len| len.div_ceil(pool));
        let Some(largest) = discs.iter().max_by_key(|disc| disc.n_cells()) else {
            return Ok(Self { height, width, n_planes: 0, tile_height: height, tiles: vec![] });
        };
        let (margin, stride) = (largest.margin(), largest.stride());
        let votes = MAX_VOTES.min(1 << (usize::from(u16::MAX) / largest.n_cells()).ilog2());
        ensure!(usize::from(votes) >= pool * pool, "a disc covers too many pixels");
        let n_layers = terms.iter().map(|term| term.first_layer + term.weights.len());
        let n_planes = n_layers.fold(0, usize::max) * largest.n_outputs();
        // Rows are shared out evenly: a last tile of one row would be all margin.
        let tile_height = height.div_ceil(height.div_ceil(TILE_HEIGHT.max(4 * margin)));
        let places = ranges(height, tile_height)
            .flat_map(|rows| ranges(width, TILE_WIDTH).map(move |columns| (rows.clone(), columns)));
        let tiles = context.try_map(places, |(rows, columns)| {
            let [top, left] = [&rows, &columns].map(|span| span.start as isize - margin as isize);
            let height = rows.len() + 2 * margin;
            let window = Window { top, left, height, width: stride, pool, votes };
            let mut tile = Tile {
                sums: vec![0.0; n_planes * rows.len() * TILE_WIDTH],
                shape: (rows.len(), columns.len()),
                votes: Votes::default(),
            };
            for family in terms.chunk_by(|a, b| a.channel == b.channel) {
                let codes = &channels[family[0].channel];
                dispatch!(context.level, simd => tile.votes.count(simd, codes, window));
                for term in family {
                    let disc = &discs[term.disc];
                    let gain = 1.0 / (disc.n_cells() * usize::from(votes)) as f32;
                    dispatch!(context.level, simd => tile.add(simd, term, disc, gain, context))?;
                }
            }
            Ok(tile.sums)
        })?;
        Ok(Self { height, width, n_planes, tile_height, tiles })
    }

    /// The row length of [`Gradients::pad_rows`].
    pub fn padded_width(&self, margin: usize) -> usize {
        self.width.next_multiple_of(TILE_WIDTH) + 2 * margin
    }

    /// Copies some rows of a plane into `padded`, with a mirrored margin all round.
    pub fn pad_rows(&self, plane: usize, rows: Range<usize>, margin: usize, padded: &mut Vec<f32>) {
        let (stride, width) = (self.padded_width(margin), self.width);
        padded.resize((rows.len() + 2 * margin) * stride, 0.0);
        for (y, row) in (rows.start as isize - margin as isize..).zip(padded.chunks_mut(stride)) {
            let pieces = self.pieces(plane, mirror(y, self.height));
            row[margin..]
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(pieces)
                .for_each(|(to, from)| *to = *from);
            for x in (0..margin).chain(margin + width..2 * margin + width) {
                row[x] = row[margin + mirror(x as isize - margin as isize, width)];
            }
        }
    }

    pub fn into_planes(self, context: &Context) -> Result<Array3<f32>> {
        let mut planes = context.zeros((self.n_planes, self.height, self.width));
        let step = context.task_size(planes.len()).div_ceil(self.width);
        let strips = planes.as_slice_mut().expect("it is row-major").chunks_mut(step * self.width);
        context.for_each((0..).step_by(step).zip(strips), |(first, strip)| {
            for (index, row) in (first..).zip(strip.chunks_mut(self.width)) {
                let pieces = self.pieces(index / self.height, index % self.height);
                for (target, piece) in row.chunks_mut(TILE_WIDTH).zip(pieces) {
                    target.copy_from_slice(&piece[..target.len()]);
                }
            }
        })?;
        Ok(planes)
    }

    /// A row of a plane, tile by tile.
    fn pieces(&self, plane: usize, y: usize) -> impl Iterator<Item = &Row> {
        let (n_across, strip) = (self.width.div_ceil(TILE_WIDTH), y / self.tile_height);
        let top = strip * self.tile_height;
        let index = plane * self.tile_height.min(self.height - top) + y - top;
        self.tiles[strip * n_across..][..n_across]
            .iter()
            .map(move |tile| &tile.as_chunks().0[index])
    }
}

struct Tile {
    sums: Vec<f32>,
    shape: (usize, usize),
    votes: Votes,
}

impl Tile {
    /// Adds a term of the channel whose votes were counted last.
    #[inline(always)]
    fn add<S: Simd>(
        &mut self,
        simd: S,
        term: &Term,
        disc: &Disc,
        gain: f32,
        context: &Context,
    ) -> Result<()> {
        let ((n_rows, n_columns), n_outputs) = (self.shape, disc.n_outputs());
        let mut scratch = [[S::u16s::splat(simd, 0); _]; _];
        let mut block = vec![[0.0; TILE_WIDTH]; BLOCK_HEIGHT * n_outputs];
        let sums: &mut [Row] = self.sums.as_chunks_mut().0;
        for rows in ranges(n_rows, BLOCK_HEIGHT) {
            block[..rows.len() * n_outputs].as_flattened_mut().fill(0.0);
            for plane in self.votes.planes() {
                context.check()?;
                for (y, distances) in rows.clone().zip(block.chunks_exact_mut(n_outputs)) {
                    disc.add_bins(simd, plane, y, n_columns, distances, &mut scratch);
                }
            }
            for (layer, weight) in (term.first_layer..).zip(&term.weights) {
                for (y, distances) in rows.clone().zip(block.chunks_exact(n_outputs)) {
                    for (plane, distances) in (layer * n_outputs..).zip(distances) {
                        let pairs = sums[plane * n_rows + y].iter_mut().zip(distances);
                        pairs.for_each(|(sum, distance)| *sum += weight * gain * distance);
                    }
                }
            }
        }
        Ok(())
    }
}
