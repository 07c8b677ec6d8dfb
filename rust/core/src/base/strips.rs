//! Images and volumes as rows, and the strips of rows that tasks take.
//!
//! An image is a volume of depth 1. Rows are numbered through the whole volume, plane by plane.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i32x16};

use crate::base::grid::ensure_indexable;
use crate::{Context, Result, ensure};

/// The planes of a brick: enough that few regions lie in two, few enough to leave it many rows.
const BRICK_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub depth: usize,
    pub height: usize,
    pub width: usize,
    /// The rows of each strip but the last.
    pub strip_rows: usize,
}

impl Layout {
    pub fn new(name: &str, shape: &[usize], context: &Context) -> Result<Self> {
        ensure!(matches!(shape.len(), 2 | 3), "{name} needs two or three axes, not {shape:?}");
        ensure_indexable(name, shape)?;
        let (height, width) = (shape[shape.len() - 2], shape[shape.len() - 1]);
        let depth = if shape.len() == 3 { shape[0] } else { 1 };
        let strip_rows = context.task_size(depth * height * width).div_ceil(width);
        Ok(Self { depth, height, width, strip_rows })
    }

    pub fn shape(self) -> [usize; 3] {
        [self.depth, self.height, self.width]
    }

    pub fn size(self) -> usize {
        self.depth * self.height * self.width
    }

    #[inline]
    pub fn row<T>(self, values: &[T], row: usize) -> &[T] {
        &values[row * self.width..][..self.width]
    }

    /// The rows that touch `row` in the plane before, and above it.
    #[inline]
    pub fn rows_before(self, row: usize) -> [Option<usize>; 2] {
        [row.checked_sub(self.height), (!row.is_multiple_of(self.height)).then(|| row - 1)]
    }

    /// The rows that touch `row` in the plane after, and below it.
    #[inline]
    pub fn rows_after(self, row: usize) -> [Option<usize>; 2] {
        let (behind, below) = (row + self.height, row + 1);
        [
            (behind < self.depth * self.height).then_some(behind),
            (!below.is_multiple_of(self.height)).then_some(below),
        ]
    }

    /// The rows of each strip, which are consecutive in memory.
    pub fn strips(self) -> impl Iterator<Item = Range<usize>> {
        ranges(self.depth * self.height, self.strip_rows)
    }

    /// The rows of each strip, with its part of the `values`.
    pub fn strips_of<T>(self, values: &mut [T]) -> impl Iterator<Item = (Range<usize>, &mut [T])> {
        self.strips().zip(values.chunks_mut(self.strip_rows * self.width))
    }

    /// The rows of each brick, for tasks that only read. A brick is as large as a strip, but runs
    /// through several planes, so that it cuts fewer regions. An image's bricks are its strips.
    pub fn bricks(self) -> impl Iterator<Item = impl Iterator<Item = usize> + Send> {
        let depth = self.strip_rows.isqrt().min(self.depth).min(BRICK_DEPTH);
        let height = self.strip_rows.div_ceil(depth).min(self.height);
        ranges(self.depth, self.strip_rows / height).flat_map(move |planes| {
            ranges(self.height, height).map(move |rows| {
                planes.clone().flat_map(move |z| rows.clone().map(move |y| z * self.height + y))
            })
        })
    }
}

/// Cuts `0..len` into ranges of `step`.
pub fn ranges(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(step).map(move |start| start..len.min(start + step))
}

/// Calls `visit` with each index at which `a` and `b`, of one length, differ.
///
/// Comparing 64 at a time spares a branch on each, which would often be mispredicted.
#[inline]
pub fn for_each_difference(level: Level, a: &[i32], b: &[i32], mut visit: impl FnMut(usize)) {
    dispatch!(level, simd => {
        for (block, (a, b)) in a.chunks(64).zip(b.chunks(64)).enumerate() {
            let ((a_vectors, a_rest), (b_vectors, b_rest)) = (a.as_chunks(), b.as_chunks());
            let mut bits = 0;
            for (a, b) in a_rest.iter().zip(b_rest).rev() {
                bits = bits << 1 | u64::from(a != b);
            }
            for (&a, &b) in a_vectors.iter().zip(b_vectors).rev() {
                let same = i32x16::load_array(simd, a).simd_eq(i32x16::load_array(simd, b));
                bits = bits << 16 | (same.to_bitmask() ^ 0xffff);
            }
            while bits != 0 {
                visit(64 * block + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    });
}

/// Calls `visit` with the value and the columns of each run of equal values, other than 0.
#[inline]
pub fn for_each_run(level: Level, row: &[i32], mut visit: impl FnMut(i32, Range<usize>)) {
    let mut start = 0;
    let mut end_run = |last: usize| {
        if row[last] != 0 {
            visit(row[last], start..last + 1);
        }
        start = last + 1;
    };
    for_each_difference(level, &row[..row.len() - 1], &row[1..], &mut end_run);
    end_run(row.len() - 1);
}
