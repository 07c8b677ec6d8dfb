//! A tile of one channel as a plane of votes for each histogram bin.

use fearless_simd::prelude::*;

use crate::base::grid::mirror;
use crate::base::stencil::LANES;
use crate::image::filters::Plane;

pub const MAX_BINS: usize = 256;

/// Each pixel's place among the bins, from 0 to 255.
#[derive(Clone, Copy)]
pub struct Channel<'a> {
    pub plane: Plane<'a>,
    /// Whether places are measurements, which share their vote among the four nearest bins by a
    /// cubic B-spline. That smooths every histogram at once. Labels vote for their own bin.
    pub is_smooth: bool,
}

/// The cells of a padded tile, each `pool` pixels square. It may reach outside the image.
#[derive(Clone, Copy)]
pub struct Window {
    pub top: isize,
    pub left: isize,
    pub height: usize,
    pub width: usize,
    pub pool: usize,
}

#[derive(Default)]
pub struct Votes {
    /// For each position inside a cell, that pixel of every cell. Pooling is then a plain sum.
    phases: Vec<f32>,
    columns: Vec<u32>,
    planes: Vec<f32>,
    plane_len: usize,
    n_planes: usize,
}

impl Votes {
    /// A plane for each bin that got any vote in the last window counted. Most get none.
    pub fn planes(&self) -> impl Iterator<Item = &[f32]> {
        self.planes.chunks_exact(self.plane_len).take(self.n_planes)
    }

    #[inline(always)]
    pub fn count<S: Simd>(&mut self, simd: S, channel: Channel, window: Window) {
        let len = (window.height * window.width).next_multiple_of(LANES);
        self.gather(channel.plane, window, len);
        let bins = self.occupied_bins(channel.is_smooth);
        if self.planes.len() < bins.len() * len {
            self.planes.resize(bins.len() * len, 0.0);
        }
        let (lanes, share) = (S::f32s::LEN, 1.0 / window.pool.pow(2) as f32);
        let zero = S::f32s::splat(simd, 0.0);
        for (&bin, plane) in bins.iter().zip(self.planes.chunks_exact_mut(len)) {
            for (at, cells) in (0..).step_by(lanes).zip(plane.chunks_exact_mut(lanes)) {
                let mut sum = zero;
                for phase in 0..window.pool.pow(2) {
                    let places = &self.phases[phase * len + at..][..lanes];
                    let distance = (S::f32s::from_slice(simd, places) - bin).abs();
                    let near = (-distance + 1.0).max(zero);
                    sum += if channel.is_smooth {
                        let far = (-distance + 2.0).max(zero);
                        far * far * (far * (1.0 / 6.0)) - near * near * (near * (4.0 / 6.0))
                    } else {
                        near
                    };
                }
                (sum * share).store_slice(cells);
            }
        }
        (self.plane_len, self.n_planes) = (len, bins.len());
    }

    #[inline(always)]
    fn gather(&mut self, plane: Plane, window: Window, len: usize) {
        let Window { top, left, height, width, pool } = window;
        let pixel = |cell: isize, phase: usize| cell * pool as isize + phase as isize;
        self.phases.clear();
        for across in 0..pool {
            let columns =
                (left..).take(width).map(|x| mirror(pixel(x, across), plane.width) as u32);
            self.columns.clear();
            self.columns.extend(columns);
            for down in 0..pool {
                for y in (top..).take(height) {
                    let y = mirror(pixel(y, down), plane.height());
                    let row = &plane.values[y * plane.width..][..plane.width];
                    let last = row.len() - 1;
                    self.phases.extend(self.columns.iter().map(|&x| row[last.min(x as usize)]));
                }
                self.phases.resize(self.phases.len().next_multiple_of(len), self.phases[0]);
            }
        }
    }

    #[inline(always)]
    fn occupied_bins(&self, is_smooth: bool) -> Vec<f32> {
        if is_smooth {
            // Places are not negative, so they order as their bits, which vectorises.
            let bits = self.phases.iter().map(|place| place.to_bits());
            let (low, high) = bits.fold((u32::MAX, 0), |(low, high), b| (low.min(b), high.max(b)));
            let [low, high] = [low, high].map(|bits| i16::from(f32::from_bits(bits) as u8));
            return (low - 1..=high + 2).map(f32::from).collect();
        }
        let mut is_occupied = [false; MAX_BINS];
        for &place in &self.phases {
            // Adding 2^23 leaves a small whole number in the low bits, faster than a checked cast.
            is_occupied[(place + 8_388_608.0).to_bits() as usize % MAX_BINS] = true;
        }
        (0..MAX_BINS).filter(|&bin| is_occupied[bin]).map(|bin| bin as f32).collect()
    }
}
