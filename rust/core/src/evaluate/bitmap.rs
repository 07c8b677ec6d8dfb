//! Binary images at one bit a pixel, inside a margin of zeros that spares all border tests.

use ndarray::{Array2, ArrayView2};

/// Spare words at both ends, so that a few words can be read around any word of the margin.
const SLACK: usize = 8;

/// Where pixels lie in a [`Bitmap`]. A pixel's *place* is the index of its bit.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The number of rows of bits, and of pixels in each.
    pub shape: (usize, usize),
    /// Whether those rows are the image's columns, as suits an image too narrow to fill words.
    pub transposed: bool,
    /// Words in a row. The zeros that end one row are also the left margin of the next.
    pub stride: usize,
    /// Words before the first row, and after the last.
    pub margin: usize,
}

impl Layout {
    /// Leaves room to step `reach` pixels from any pixel, or across the image if that is less.
    pub fn new(shape: (usize, usize), reach: usize) -> Self {
        let transposed = shape.0 > 2 * shape.1;
        let shape = swap_if(transposed, shape);
        let stride = (shape.1 + reach.clamp(1, shape.1)).div_ceil(64);
        let margin = (reach.clamp(1, shape.0) + 1) * stride + SLACK;
        Self { shape, transposed, stride, margin }
    }

    #[inline]
    pub fn place(&self, pixel: (usize, usize)) -> usize {
        let (y, x) = swap_if(self.transposed, pixel);
        (self.margin + y * self.stride) * 64 + x
    }

    pub fn pixel(&self, place: usize) -> (usize, usize) {
        let offset = place - self.margin * 64;
        swap_if(self.transposed, (offset / (self.stride * 64), offset % (self.stride * 64)))
    }

    /// The places of the true pixels, in scan order.
    pub fn places(&self, image: ArrayView2<bool>) -> Vec<usize> {
        let mut places = Vec::new();
        for (y, row) in image.outer_iter().enumerate() {
            let set = row.iter().enumerate().filter(|&(_, &set)| set);
            set.for_each(|(x, _)| places.push(self.place((y, x))));
        }
        places
    }

    pub fn bitmap(&self, places: &[usize]) -> Bitmap {
        let mut bitmap = Bitmap { words: vec![0; 2 * self.margin + self.shape.0 * self.stride] };
        places.iter().for_each(|&place| bitmap.insert(place));
        bitmap
    }

    pub fn image(&self, bitmap: &Bitmap) -> Array2<bool> {
        let shape = swap_if(self.transposed, self.shape);
        Array2::from_shape_fn(shape, |pixel| bitmap.contains(self.place(pixel)))
    }
}

#[inline]
fn swap_if(condition: bool, (a, b): (usize, usize)) -> (usize, usize) {
    if condition { (b, a) } else { (a, b) }
}

#[derive(Clone)]
pub struct Bitmap {
    pub words: Vec<u64>,
}

impl Bitmap {
    #[inline(always)]
    pub fn contains(&self, place: usize) -> bool {
        self.words[place / 64] >> (place % 64) & 1 != 0
    }

    #[inline(always)]
    pub fn insert(&mut self, place: usize) {
        self.words[place / 64] |= 1 << (place % 64);
    }

    #[inline(always)]
    pub fn remove(&mut self, place: usize) {
        self.words[place / 64] &= !(1 << (place % 64));
    }

    /// The 64 bits from `place` on.
    #[inline(always)]
    pub fn window(&self, place: usize) -> u64 {
        let pair = &self.words[place / 64..place / 64 + 2];
        ((u128::from(pair[1]) << 64 | u128::from(pair[0])) >> (place % 64)) as u64
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }
}
