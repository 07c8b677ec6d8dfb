//! The heights of a tree, drawn between the pixels of its basins.
//!
//! A *crack* holds the height at which its two pixels meet, which is 1 on the rim of the mask. A
//! *corner* holds the largest of its cracks.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

use crate::base::grid::row_major;
use crate::base::strips::{Layout, for_each_difference};
use crate::partition::labels::largest_label;
use crate::tree::forest::Meetings;
use crate::{Context, Result, ensure};

/// A tree over basins, with the height of each join.
pub struct Drawing<'a> {
    pub basins: ArrayView2<'a, i32>,
    pub meetings: Meetings,
    pub heights: &'a [f32],
}

/// For each pixel of a row, the crack to its right, that below it, and the corner where they end.
struct Row<'a> {
    right: &'a [f32],
    below: &'a [f32],
    corners: &'a [f32],
}

impl Drawing<'_> {
    /// Berkeley's `(2H + 1, 2W + 1)` map, whose frame repeats the cells next to it.
    pub fn ucm2(&self, context: &Context) -> Result<Array2<f32>> {
        let (height, width) = self.basins.dim();
        let stride = 2 * width + 1;
        let mut cells = context.filled((2 * height + 1) * stride, 0.0);
        let write = |cells: &mut [f32], row: Row| {
            let (beside, below) = cells.split_at_mut(stride);
            below[0] = row.below[0];
            let pairs = beside[1..].as_chunks_mut().0.iter_mut().zip(below[1..].as_chunks_mut().0);
            for (x, (upper, lower)) in pairs.enumerate() {
                (*upper, *lower) = ([0.0, row.right[x]], [row.below[x], row.corners[x]]);
            }
        };
        self.draw(&mut cells[stride..], write, context)?;
        cells.copy_within(stride..2 * stride, 0);
        Ok(Array2::from_shape_vec((2 * height + 1, stride), cells).expect("one value a cell"))
    }

    /// The corner below and to the right of each pixel.
    pub fn corners(&self, context: &Context) -> Result<Array2<f32>> {
        let mut corners = context.zeros(self.basins.dim());
        let values = corners.as_slice_mut().expect("a new array");
        self.draw(values, |values, row| values.copy_from_slice(row.corners), context)?;
        Ok(corners)
    }

    /// Lets `write` fill an equal share of the `cells` for each row of pixels.
    fn draw(
        &self,
        cells: &mut [f32],
        write: impl Fn(&mut [f32], Row) + Sync,
        context: &Context,
    ) -> Result<()> {
        let layout = Layout::new("basins", self.basins.shape(), context)?;
        let (labels, share) = (row_major(self.basins), cells.len() / layout.height);
        let strips = layout.strips().zip(cells.chunks_mut(layout.strip_rows * share));
        let draw_strip = |(rows, cells): (Range<usize>, &mut [f32])| {
            let (width, last) = (layout.width, layout.height - 1);
            let read = &labels[rows.start * width..(rows.end.min(last) + 1) * width];
            let fits = largest_label(read, context) as usize <= self.meetings.n_leaves();
            ensure!(fits, "a basin label lies outside the tree");
            let line = |y: usize| layout.row(&labels, y.min(last));
            let beside = |y: usize, cracks: &mut [f32]| {
                self.cracks(&line(y)[..width - 1], &line(y)[1..], cracks, context);
            };
            let [mut right, mut next, mut corners] = [(); 3].map(|()| vec![0.0; width]);
            let mut below = vec![0.0; width + 1];
            beside(rows.start, &mut right);
            for (y, cells) in rows.zip(cells.chunks_mut(share)) {
                beside(y + 1, &mut next);
                self.cracks(line(y), line(y + 1), &mut below, context);
                let around = right.iter().zip(&next).zip(below.iter().zip(&below[1..]));
                for (corner, ((a, b), (c, d))) in corners.iter_mut().zip(around) {
                    *corner = a.max(*b).max(c.max(*d));
                }
                write(cells, Row { right: &right, below: &below, corners: &corners });
                std::mem::swap(&mut right, &mut next);
            }
            Ok(())
        };
        context.try_map(strips, draw_strip).map(drop)
    }

    /// Overwrites the `cracks` with those between two lines of pixels.
    fn cracks(&self, these: &[i32], those: &[i32], cracks: &mut [f32], context: &Context) {
        cracks.fill(0.0);
        for_each_difference(context.level, these, those, |x| {
            let [a, b] = [these[x], those[x]].map(|label| (label as u32).checked_sub(1));
            let join = a.zip(b).and_then(|pair| self.meetings.join_of(pair.into()));
            cracks[x] = *join.and_then(|join| self.heights.get(join)).unwrap_or(&1.0);
        });
    }
}
