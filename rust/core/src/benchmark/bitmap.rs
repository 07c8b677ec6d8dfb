//! Binary images at one bit a pixel, inside a margin of zeros that spares all border tests.
//!
//! The image is cut into vertical strips one word wide, each stored from top to bottom. One
//! vector of words is thus a tile of 16 rows by 32 columns.

use std::sync::OnceLock;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use ndarray::{Array2, ArrayView2};

use crate::base::grid::row_major;

pub const WORD_BITS: usize = 32;
pub const TILE_ROWS: usize = 16;

/// Where pixels lie in a [`Bitmap`]. A pixel's *place* is the index of its bit.
#[derive(Clone, Copy)]
pub struct Layout {
    pub shape: (usize, usize),
    /// Words in a strip. The zeros that end one strip are also the top margin of the next.
    pub stride: usize,
    /// Words before the first strip, and after the last.
    pub margin: usize,
}

impl Layout {
    /// Leaves room to step `reach` pixels from any pixel, or across the image if that is less.
    pub fn new(shape: (usize, usize), reach: usize) -> Self {
        let stride = shape.0 + reach.clamp(1, shape.0);
        let n_strips = reach.clamp(1, shape.1).div_ceil(WORD_BITS) + 2;
        Self { shape, stride, margin: n_strips * stride + 2 * TILE_ROWS }
    }

    #[inline(always)]
    pub fn place(&self, (y, x): (usize, usize)) -> usize {
        (self.margin + x / WORD_BITS * self.stride + y) * WORD_BITS + x % WORD_BITS
    }

    pub fn pixel(&self, place: usize) -> (usize, usize) {
        let word = place / WORD_BITS - self.margin;
        (word % self.stride, word / self.stride * WORD_BITS + place % WORD_BITS)
    }

    /// The place `down` rows below `place`, and `right` columns to its right.
    #[inline(always)]
    pub fn step(&self, place: usize, down: isize, right: isize) -> usize {
        let (word, bit) = (place / WORD_BITS, (place % WORD_BITS) as isize + right);
        let strips = bit >> WORD_BITS.ilog2();
        let word = word.wrapping_add_signed(strips * self.stride as isize + down);
        word * WORD_BITS + bit as usize % WORD_BITS
    }

    pub fn blank(&self) -> Bitmap {
        Bitmap { words: vec![0; 2 * self.margin + self.shape.1.div_ceil(WORD_BITS) * self.stride] }
    }

    /// Marks the pixels whose values pass a test.
    #[inline(always)]
    pub fn pack<T: Copy>(&self, image: ArrayView2<T>, test: impl Fn(T) -> bool) -> Bitmap {
        let mut bitmap = self.blank();
        for (y, row) in row_major(image).chunks(self.shape.1).enumerate() {
            for (strip, values) in row.chunks(WORD_BITS).enumerate() {
                let bits = values.iter().enumerate().map(|(x, &value)| u32::from(test(value)) << x);
                bitmap.words[self.margin + strip * self.stride + y] = bits.sum();
            }
        }
        bitmap
    }

    pub fn unpack(&self, bitmap: &Bitmap) -> Array2<bool> {
        let mut image = Array2::default(self.shape);
        bitmap.places().into_iter().for_each(|place| image[self.pixel(place)] = true);
        image
    }

    /// The tile whose top left pixel is at `corner`.
    #[inline(always)]
    pub fn tile<S: Simd>(&self, simd: S, bitmap: &Bitmap, corner: usize) -> u32x16<S> {
        let (word, shift) = (corner / WORD_BITS, (corner % WORD_BITS) as u32);
        bitmap.load(simd, word) >> shift
            | bitmap.load(simd, word + self.stride) << 1 << (31 - shift)
    }
}

#[derive(Clone)]
pub struct Bitmap {
    pub words: Vec<u32>,
}

impl Bitmap {
    #[inline(always)]
    pub fn contains(&self, place: usize) -> bool {
        self.words[place / WORD_BITS] >> (place % WORD_BITS) & 1 != 0
    }

    #[inline(always)]
    pub fn insert(&mut self, place: usize) {
        self.words[place / WORD_BITS] |= 1 << (place % WORD_BITS);
    }

    #[inline(always)]
    pub fn remove(&mut self, place: usize) {
        self.words[place / WORD_BITS] &= !(1 << (place % WORD_BITS));
    }

    /// The tile that starts at a word.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, word: usize) -> u32x16<S> {
        u32x16::from_slice(simd, &self.words[word..word + TILE_ROWS])
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The places of the set pixels, in order.
    pub fn places(&self) -> Vec<usize> {
        let mut places = Vec::new();
        for (index, mut word) in self.words.iter().copied().enumerate() {
            while word != 0 {
                places.push(index * WORD_BITS + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
        places
    }
}

/// The set pixels of a bitmap, numbered by their *ranks* in the order of their places.
pub struct Pixels {
    pub bitmap: Bitmap,
    pub count: usize,
    places: OnceLock<Vec<usize>>,
    /// The number of pixels before each word.
    ranks: Vec<u32>,
}

impl Pixels {
    #[inline(always)]
    pub fn new(bitmap: Bitmap) -> Self {
        let (mut ranks, mut count) = (vec![0; bitmap.words.len()], 0);
        for (rank, word) in ranks.iter_mut().zip(&bitmap.words) {
            *rank = count;
            count += word.count_ones();
        }
        Self { bitmap, count: count as usize, places: OnceLock::new(), ranks }
    }

    pub fn places(&self) -> &[usize] {
        self.places.get_or_init(|| self.bitmap.places())
    }

    #[inline(always)]
    pub fn rank(&self, place: usize) -> usize {
        let (word, bit) = (place / WORD_BITS, place % WORD_BITS);
        (self.ranks[word] + (self.bitmap.words[word] & ((1 << bit) - 1)).count_ones()) as usize
    }
}
