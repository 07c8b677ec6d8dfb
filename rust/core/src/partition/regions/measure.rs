//! Sums over the pixels of each region. Entry `i` of a result belongs to label `i + 1`.

use ndarray::ArrayView2;

use crate::base::grid::row_major;
use crate::partition::labels::count_labels;
use crate::{Context, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Measures {
    pub area: i64,
    /// The first row and column, then one past the last.
    pub bbox: [i64; 4],
    /// The region's first pixel. Moments are taken from here, so that they keep their digits.
    origin: [f64; 2],
    /// Sums of `y`, `x`, `y²`, `xy` and `x²`.
    moments: [f64; 5],
}

impl Measures {
    pub(super) const EMPTY: Self =
        Self { area: 0, bbox: [0; 4], origin: [0.0; 2], moments: [0.0; 5] };

    /// The mean row and column.
    pub fn centroid(&self) -> [f64; 2] {
        [0, 1].map(|axis| self.origin[axis] + self.moments[axis] / self.area as f64)
    }

    /// The variance of the rows, their covariance with the columns, and the columns' variance.
    pub fn covariance(&self) -> [f64; 3] {
        let [y, x, yy, xy, xx] = self.moments.map(|sum| sum / self.area as f64);
        [yy - y * y, xy - x * y, xx - x * x]
    }

    /// Adds a run of pixels in one row.
    pub(super) fn add_run(&mut self, row: i64, start: i64, length: i64) {
        if self.area == 0 {
            self.origin = [row as f64, start as f64];
            self.bbox = [row, start, row, start];
        }
        self.area += length;
        let [top, left, _, right] = self.bbox;
        self.bbox = [top, left.min(start), row + 1, right.max(start + length)];
        let n = length as f64;
        let (y, x) = (row as f64 - self.origin[0], start as f64 + (n - 1.0) / 2.0 - self.origin[1]);
        let means = [y, x, y * y, x * y, x * x + (n * n - 1.0) / 12.0];
        self.moments.iter_mut().zip(means).for_each(|(sum, mean)| *sum += n * mean);
    }
}

/// Measures each region, a run of pixels at a time. A label that is absent has no area.
pub fn measure(labels: ArrayView2<i32>, context: &Context) -> Result<Vec<Measures>> {
    let mut regions = vec![Measures::EMPTY; count_labels(labels)? + 1];
    let pixels = row_major(labels);
    for (y, row) in (0..).zip(pixels.chunks(labels.ncols())) {
        context.check()?;
        let mut start = 0;
        for run in row.chunk_by(i32::eq) {
            regions[run[0] as usize].add_run(y, start as i64, run.len() as i64);
            start += run.len();
        }
    }
    regions.remove(0);
    Ok(regions)
}
