//! The offsets at which pixels may be matched, as masks over the tiles of a bitmap.

use std::array;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};

use super::bitmap::{Bitmap, Layout, TILE_ROWS};

/// One short of a word, so that a row's bits are a positive `i32`.
const PATCH_COLUMNS: usize = 31;
/// A pixel's key is its squared distance beyond its patch's least, then its row and column.
const COLUMN_BITS: u32 = 5;
const PIXEL_BITS: u32 = COLUMN_BITS + TILE_ROWS.ilog2();

/// The part of a disc that lies in one tile.
pub struct Patch {
    /// From the disc's centre to the tile's corner.
    down: isize,
    right: isize,
    mask: [u32; TILE_ROWS],
    /// The columns left of the disc's centre.
    left_half: u32,
    least_squared_distance: u64,
    /// What each row adds to the key of its pixels.
    row_keys: [u32; TILE_ROWS],
}

pub struct Disc {
    pub layout: Layout,
    /// The nearest first.
    pub patches: Vec<Patch>,
    pub squared_radius: u64,
}

impl Disc {
    /// Keeps keys within 32 bits.
    pub const MAX_RADIUS: f64 = 1e5;

    /// A disc for images of the given shape.
    pub fn new(radius: f64, shape: (usize, usize)) -> Self {
        let squared_radius = (radius * radius) as u64;
        let reach = squared_radius.isqrt() as usize;
        let [half_height, half_width] = [shape.0, shape.1].map(|len| reach.min(len - 1) as isize);
        let squared = |dy: isize, dx: isize| (dy as i64).pow(2) as u64 + (dx as i64).pow(2) as u64;
        let is_inside = |dy: isize, dx: isize| {
            dy <= half_height && dx <= half_width && squared(dy, dx) <= squared_radius
        };
        let columns = |test: &dyn Fn(isize) -> bool| -> u32 {
            (0..PATCH_COLUMNS).map(|column| u32::from(test(column as isize)) << column).sum()
        };
        let mut patches = Vec::new();
        for down in (-half_height..=half_height).step_by(TILE_ROWS) {
            for right in (-half_width..=half_width).step_by(PATCH_COLUMNS) {
                let least = squared(
                    0.clamp(down, down + TILE_ROWS as isize - 1),
                    0.clamp(right, right + PATCH_COLUMNS as isize - 1),
                );
                let dy = |row: usize| down + row as isize;
                let row_key = |row: usize| {
                    let beyond = squared(dy(row), 0).wrapping_sub(least) as u32;
                    beyond << PIXEL_BITS | (row as u32) << COLUMN_BITS
                };
                patches.push(Patch {
                    down,
                    right,
                    mask: array::from_fn(|row| columns(&|x| is_inside(dy(row), right + x))),
                    left_half: columns(&|x| right + x < 0),
                    least_squared_distance: least,
                    row_keys: array::from_fn(row_key),
                });
            }
        }
        patches.retain(|patch| patch.least_squared_distance <= squared_radius);
        patches.sort_by_key(|patch| patch.least_squared_distance);
        Self { layout: Layout::new(shape, reach), patches, squared_radius }
    }

    /// The place of a patch's corner when the disc lies around `centre`, and its set pixels.
    #[inline(always)]
    pub fn read<S: Simd>(
        &self,
        simd: S,
        patch: &Patch,
        bitmap: &Bitmap,
        centre: usize,
    ) -> (usize, u32x16<S>) {
        let corner = self.layout.step(centre, patch.down, patch.right);
        (corner, self.layout.tile(simd, bitmap, corner) & u32x16::from_slice(simd, &patch.mask))
    }

    /// The places of the set pixels in a patch of the disc around `centre`.
    #[inline(always)]
    pub fn places<S: Simd>(
        &self,
        simd: S,
        patch: &Patch,
        bitmap: &Bitmap,
        centre: usize,
    ) -> impl Iterator<Item = usize> + use<S> {
        let (corner, bits) = self.read(simd, patch, bitmap, centre);
        let (mut rows, mut bits, layout) =
            (bits.simd_ne(0).to_bitmask(), bits.to_array(), self.layout);
        // One loop over rows and their bits mispredicts less often than two.
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let row = (rows != 0).then(|| rows.trailing_zeros() as usize)?;
                let column = bits[row].trailing_zeros();
                bits[row] &= bits[row] - 1;
                rows ^= u64::from(bits[row] == 0) << row;
                Some(layout.step(corner, row as isize, column as isize))
            },
        )
    }

    /// The squared distance to the nearest set pixel around `centre`, and that pixel's place.
    #[inline(always)]
    pub fn nearest<S: Simd>(
        &self,
        simd: S,
        bitmap: &Bitmap,
        centre: usize,
    ) -> Option<(u64, usize)> {
        let (mut least, mut place) = (u64::MAX, 0);
        for patch in &self.patches {
            if patch.least_squared_distance >= least {
                break;
            }
            let (corner, bits) = self.read(simd, patch, bitmap, centre);
            if bits.simd_eq(0).all_true() {
                continue;
            }
            let (left, right) = (bits & patch.left_half, bits & !patch.left_half);
            let first_right = right & (!right + 1);
            // With no two neighbouring bits set, rounding to a float cannot carry into the top.
            let last_left = left & !(left >> 1);
            let key = patch.keys(simd, last_left).min(patch.keys(simd, first_right)).reduce_min();
            let squared = patch.least_squared_distance + u64::from(key >> PIXEL_BITS);
            if squared < least {
                let (row, column) =
                    ((key >> COLUMN_BITS) % TILE_ROWS as u32, key % (1 << COLUMN_BITS));
                (least, place) = (squared, self.layout.step(corner, row as isize, column as isize));
            }
        }
        (least < u64::MAX).then_some((least, place))
    }
}

impl Patch {
    /// The key of the highest set bit of each row, which is the row's exponent as a float.
    #[inline(always)]
    fn keys<S: Simd>(&self, simd: S, bits: u32x16<S>) -> u32x16<S> {
        let floats: f32x16<S> = bits.bitcast::<i32x16<S>>().to_float();
        let columns = (floats.bitcast::<u32x16<S>>() >> 23) - 127;
        let dx = columns + self.right as u32;
        let keys = ((dx * dx) << PIXEL_BITS) + u32x16::from_slice(simd, &self.row_keys) + columns;
        bits.simd_eq(0).select(u32x16::splat(simd, u32::MAX), keys)
    }
}
