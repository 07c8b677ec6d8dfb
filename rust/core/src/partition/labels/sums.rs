//! Sums of planes over labelled regions.

use ndarray::{Array2, ArrayView2, ArrayView3, Axis, aview1};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::count_labels;
use crate::base::grid::row_major;
use crate::image::filters::STRIP;
use crate::{Context, Result, ensure};

/// `(labels, C)` sums of `(C, h, w)` planes over the pixels of labels 1 and up.
///
/// Each value of a plane covers `cell` x `cell` pixels.
pub fn label_sums(
    labels: ArrayView2<i32>,
    planes: ArrayView3<f32>,
    cell: usize,
    context: &Context,
) -> Result<Array2<f64>> {
    let n_labels = count_labels(labels)?;
    let ((height, width), (n_planes, rows, columns)) = (labels.dim(), planes.dim());
    ensure!(
        n_planes > 0
            && cell > 0
            && rows >= height.div_ceil(cell)
            && columns >= width.div_ceil(cell),
        "the planes must cover the labels"
    );
    let labels = row_major(labels);
    let strips = labels.par_chunks(STRIP * width).enumerate().map(|(strip, labels)| {
        context.check()?;
        Ok(strip_sums((strip * STRIP..).zip(labels.chunks(width)), planes, cell))
    });
    let mut sums = Array2::zeros((n_labels, n_planes));
    for (labels, parts) in strips.collect::<Result<Vec<_>>>()? {
        for (&label, part) in labels.iter().zip(parts.chunks(n_planes)).filter(|(l, _)| **l > 0) {
            sums.row_mut(label as usize - 1).scaled_add(1.0, &aview1(part));
        }
    }
    Ok(sums)
}

/// The labels in some numbered rows, and the sums of each.
fn strip_sums<'a>(
    rows: impl Iterator<Item = (usize, &'a [i32])>,
    planes: ArrayView3<f32>,
    cell: usize,
) -> (Vec<i32>, Vec<f64>) {
    let n_planes = planes.shape()[0];
    let (mut labels, mut sums, mut slots) = (Vec::new(), Vec::new(), FxHashMap::default());
    // Running sums along the row, with the planes side by side, make each run one subtraction.
    let mut running = Vec::new();
    for (y, row) in rows {
        if y % cell == 0 || running.is_empty() {
            running.resize((row.len() + 1) * n_planes, 0.0);
            for (plane, values) in planes.index_axis(Axis(1), y / cell).outer_iter().enumerate() {
                let mut places = running[n_planes + plane..].iter_mut().step_by(n_planes);
                let mut sum = 0.0;
                for &value in values {
                    for place in places.by_ref().take(cell) {
                        sum += f64::from(value);
                        *place = sum;
                    }
                }
            }
        }
        let mut x = 0;
        for run in row.chunk_by(|a, b| a == b) {
            let slot = *slots.entry(run[0]).or_insert_with(|| {
                labels.push(run[0]);
                sums.resize(labels.len() * n_planes, 0.0);
                sums.len() - n_planes
            });
            let ends = running[x * n_planes..].iter().zip(&running[(x + run.len()) * n_planes..]);
            let totals = sums[slot..][..n_planes].iter_mut();
            totals.zip(ends).for_each(|(total, (start, end))| *total += end - start);
            x += run.len();
        }
    }
    (labels, sums)
}
