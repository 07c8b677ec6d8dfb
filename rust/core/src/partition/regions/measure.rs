//! Sums over the pixels of each region. Entry `i` of a result belongs to label `i + 1`.

use ndarray::{ArrayView, Dimension};

use crate::base::grid::{column_as_row, row_major};
use crate::base::strips::{Layout, for_each_run};
use crate::partition::labels::count_labels;
use crate::{Context, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Measures {
    pub area: i64,
    /// The first plane, row and column, and one past the last. An image is the plane 0.
    pub bbox: [[i64; 3]; 2],
    /// The region's first pixel. Moments are taken from here, so that they keep their digits.
    origin: [f64; 3],
    /// Sums of `z`, `y` and `x`, and of their products as in [`Measures::covariance`].
    moments: [f64; 9],
}

impl Measures {
    pub(super) const EMPTY: Self =
        Self { area: 0, bbox: [[0; 3]; 2], origin: [0.0; 3], moments: [0.0; 9] };

    /// The mean plane, row and column.
    pub fn centroid(&self) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.origin[axis] + self.moments[axis] / self.area as f64)
    }

    /// The upper triangle of the covariances of planes, rows and columns. An image needs the last 3.
    pub fn covariance(&self) -> [f64; 6] {
        let [z, y, x, zz, zy, zx, yy, yx, xx] = self.moments.map(|sum| sum / self.area as f64);
        [zz - z * z, zy - z * y, zx - z * x, yy - y * y, yx - y * x, xx - x * x]
    }

    /// With rows and columns swapped.
    fn turned(&self) -> Self {
        let [z, y, x, zz, zy, zx, yy, yx, xx] = self.moments;
        Self {
            area: self.area,
            bbox: self.bbox.map(|[z, y, x]| [z, x, y]),
            origin: [0, 2, 1].map(|axis| self.origin[axis]),
            moments: [z, x, y, zz, zx, zy, xx, yx, yy],
        }
    }

    /// Adds a run of pixels in one row. Runs must come in scan order.
    pub(super) fn add_run(&mut self, first @ [plane, row, start]: [i64; 3], length: i64) {
        if self.area == 0 {
            self.origin = first.map(|index| index as f64);
            self.bbox = [first; 2];
        }
        self.area += length;
        let [[front, top, left], [_, bottom, right]] = self.bbox;
        self.bbox = [
            [front, top.min(row), left.min(start)],
            [plane + 1, bottom.max(row + 1), right.max(start + length)],
        ];
        let n = length as f64;
        let [z, y, x] = [0, 1, 2].map(|axis| first[axis] as f64 - self.origin[axis]);
        let x = x + (n - 1.0) / 2.0;
        let means = [z, y, x, z * z, z * y, z * x, y * y, y * x, x * x + (n * n - 1.0) / 12.0];
        self.moments.iter_mut().zip(means).for_each(|(sum, mean)| *sum += n * mean);
    }
}

/// Measures each region of an image or a volume. A label that is absent has no area.
pub fn measure<D: Dimension>(
    labels: ArrayView<i32, D>,
    context: &Context,
) -> Result<Vec<Measures>> {
    if let [.., (2..), 1] = labels.shape() {
        return Ok(measure(column_as_row(labels), context)?.iter().map(Measures::turned).collect());
    }
    let Layout { height, width, .. } = Layout::new("labels", labels.shape(), context)?;
    let mut regions = vec![Measures::EMPTY; count_labels(labels.view())?];
    for (index, row) in row_major(labels).chunks(width).enumerate() {
        context.check()?;
        for_each_run(context.level, row, |label, columns| {
            let first = [index / height, index % height, columns.start].map(|at| at as i64);
            regions[label as usize - 1].add_run(first, columns.len() as i64);
        });
    }
    Ok(regions)
}
