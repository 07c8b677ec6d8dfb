//! Linear filters of single planes. The border is mirrored.

use fearless_simd::{Level, dispatch};
use ndarray::{Array2, ArrayView2};

use crate::base::grid::{ensure_indexable, mirror, row_major};
use crate::base::stencil::{LANES, Stencil};
use crate::{Context, Result, ensure};

/// Rows that one task filters: enough to repay the margin, few enough to stay in cache.
pub const STRIP: usize = 32;

const MAX_TAPS: usize = 2049;

/// A row-major plane.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    pub values: &'a [f32],
    pub width: usize,
}

impl Plane<'_> {
    pub fn height(self) -> usize {
        self.values.len() / self.width
    }

    /// The row length of [`Plane::pad_rows`], which leaves room for whole vectors.
    pub fn padded_width(self, margin: usize) -> usize {
        self.width.next_multiple_of(LANES) + 2 * margin
    }

    /// Copies `count` rows from `top` into `padded`, with a mirrored margin all round.
    pub fn pad_rows(self, top: usize, count: usize, margin: usize, padded: &mut Vec<f32>) {
        padded.clear();
        let (left, right) = (-(margin as isize), (self.padded_width(margin) - margin) as isize);
        for y in top as isize + left..(top + count + margin) as isize {
            let row = &self.values[mirror(y, self.height()) * self.width..][..self.width];
            padded.extend((left..0).map(|x| row[mirror(x, self.width)]));
            padded.extend_from_slice(row);
            padded.extend((self.width as isize..right).map(|x| row[mirror(x, self.width)]));
        }
    }

    /// Writes row `y` of the plane at twice its size, by Catmull-Rom interpolation.
    pub fn enlarge_row(self, level: Level, y: usize, scratch: &mut Vec<f32>, row: &mut [f32]) {
        // The weights a quarter of a pixel before the third of four samples.
        const WEIGHTS: [f32; 4] = [-0.023_437_5, 0.226_562_5, 0.867_187_5, -0.070_312_5];
        #[inline(always)]
        fn blend([a, b, c, d]: [f32; 4]) -> f32 {
            WEIGHTS[0] * a + WEIGHTS[1] * b + WEIGHTS[2] * c + WEIGHTS[3] * d
        }
        let width = self.width;
        let direction = if y.is_multiple_of(2) { 1 } else { -1 };
        let [a, b, c, d] = [-2, -1, 0, 1].map(|step| {
            let source = mirror((y / 2) as isize + direction * step, self.height());
            &self.values[source * width..][..width]
        });
        scratch.resize(width + 4, 0.0);
        dispatch!(level, _ => {
            let blended = &mut scratch[2..][..width];
            for x in 0..width {
                blended[x] = blend([a[x], b[x], c[x], d[x]]);
            }
            for x in [-2, -1, width as isize, width as isize + 1] {
                scratch[(x + 2) as usize] = scratch[mirror(x, width) + 2];
            }
            let (pairs, last) = row.as_chunks_mut::<2>();
            for (pair, s) in pairs.iter_mut().zip(scratch.windows(5)) {
                *pair = [blend([s[0], s[1], s[2], s[3]]), blend([s[4], s[3], s[2], s[1]])];
            }
            if let ([last], Some(&[a, b, c, d, _])) = (last, scratch.last_chunk()) {
                *last = blend([a, b, c, d]);
            }
        });
    }
}

/// Correlates an image with the outer product of two kernels of one odd length.
pub fn separable(
    image: ArrayView2<f32>,
    down: &[f32],
    across: &[f32],
    context: &Context,
) -> Result<Array2<f32>> {
    ensure_indexable("image", image.shape())?;
    let size = down.len();
    ensure!(
        size == across.len() && size % 2 == 1 && size <= MAX_TAPS,
        "kernels must have one odd length, up to {MAX_TAPS}"
    );
    let (values, width) = (row_major(image), image.ncols());
    let plane = Plane { values: &values, width };
    let (stride, run) = (plane.padded_width(size / 2), width.next_multiple_of(LANES));
    let down = Stencil::from_taps((0..).step_by(stride).zip(down.iter().copied()));
    let across = Stencil::from_taps(across.iter().copied().enumerate());
    let mut filtered = context.filled(values.len(), 0.0);
    context.for_each(filtered.chunks_mut(STRIP * width).enumerate(), |(strip, rows)| {
        let (half_done, done) =
            (&mut vec![0.0; stride.next_multiple_of(LANES)], &mut vec![0.0; run]);
        let padded = &mut Vec::with_capacity((STRIP + size) * stride + LANES);
        plane.pad_rows(strip * STRIP, rows.len() / width, size / 2, padded);
        padded.extend([0.0; LANES]);
        for (y, row) in rows.chunks_mut(width).enumerate() {
            down.apply(context.level, &padded[y * stride..], half_done);
            across.apply(context.level, half_done, done);
            row.copy_from_slice(&done[..width]);
        }
    })?;
    Ok(Array2::from_shape_vec(image.dim(), filtered).expect("one value a pixel"))
}
