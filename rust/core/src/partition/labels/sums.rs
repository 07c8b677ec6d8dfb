//! Sums over labelled regions. Row `i` of a result belongs to label `i + 1`.

use std::ops::Range;

use ndarray::{Array2, ArrayView, ArrayView4, ArrayViewD, Axis, Dimension, s};
use rustc_hash::FxHashMap;

use super::ensure_label;
use crate::base::grid::row_major;
use crate::base::strips::{Layout, for_each_run};
use crate::{Context, Result, ensure};

/// The part of one row that one region holds.
pub struct Run {
    pub columns: Range<usize>,
    /// Where the region's sums start.
    pub slot: usize,
}

/// Adds up `n_sums` numbers for each region of an image or a volume, run by run.
///
/// Each task gets a function from `adder`, and calls it with a row's plane and place in that
/// plane, the row's runs, and the sums to add to.
pub fn sum_runs<D: Dimension, F: FnMut([usize; 2], &[Run], &mut [f64])>(
    labels: ArrayView<i32, D>,
    n_sums: usize,
    adder: impl Fn() -> F + Sync,
    context: &Context,
) -> Result<Array2<f64>> {
    let layout = Layout::new("labels", labels.shape(), context)?;
    let labels = row_major(labels);
    let bricks = context.map(layout.bricks(), |rows| {
        let (mut add, mut slots) = (adder(), FxHashMap::default());
        let (mut runs, mut sums) = (Vec::new(), Vec::new());
        for row in rows {
            runs.clear();
            for_each_run(context.level, layout.row(&labels, row), |label, columns| {
                let next = slots.len() as u32;
                let slot = *slots.entry(label as u32).or_insert(next) as usize * n_sums;
                runs.push(Run { columns, slot });
            });
            sums.resize(slots.len() * n_sums, 0.0);
            add([row / layout.height, row % layout.height], &runs, &mut sums);
        }
        let mut slots = Vec::from_iter(slots);
        slots.sort_unstable_by_key(|&(label, _)| label);
        (slots, sums)
    })?;
    let n_labels = bricks.iter().filter_map(|(slots, _)| slots.last()).map(|last| last.0).max();
    let n_labels = ensure_label(n_labels.unwrap_or(0), layout.size())?;
    let (mut totals, step) = (context.filled(n_labels * n_sums, 0.0), context.batch_size(n_labels));
    context.for_each(totals.chunks_mut(step * n_sums).enumerate(), |(index, totals)| {
        let first = index * step + 1;
        for (slots, sums) in &bricks {
            let rest = &slots[slots.partition_point(|&(label, _)| (label as usize) < first)..];
            for &(label, slot) in rest.iter().take_while(|slot| (slot.0 as usize) < first + step) {
                let totals = totals[(label as usize - first) * n_sums..][..n_sums].iter_mut();
                totals.zip(&sums[slot as usize * n_sums..]).for_each(|(total, sum)| *total += sum);
            }
        }
    })?;
    Ok(Array2::from_shape_vec((n_labels, n_sums), totals).expect("a row for each label"))
}

/// The number of pixels or voxels in each region.
pub fn areas<D: Dimension>(labels: ArrayView<i32, D>, context: &Context) -> Result<Vec<i64>> {
    let add = |_, runs: &[Run], sums: &mut [f64]| {
        runs.iter().for_each(|run| sums[run.slot] += run.columns.len() as f64);
    };
    let areas = sum_runs(labels, 1, || add, context)?;
    Ok(context.tabulate(areas.len(), |label| areas[[label, 0]] as i64))
}

/// `(labels, C)` sums of `(C, h, w)` planes over an image's regions, or of `(C, D, h, w)` planes
/// over a volume's. Each value covers `cell` x `cell` pixels of one plane.
pub fn label_sums(
    labels: ArrayViewD<i32>,
    planes: ArrayViewD<f32>,
    cell: usize,
    context: &Context,
) -> Result<Array2<f64>> {
    let Layout { depth, height, width, .. } = Layout::new("labels", labels.shape(), context)?;
    ensure!(planes.ndim() == labels.ndim() + 1, "the planes need one more axis than the labels");
    let planes = if planes.ndim() == 3 { planes.insert_axis(Axis(1)) } else { planes };
    let planes: ArrayView4<f32> = planes.into_dimensionality().expect("four axes");
    let (n_planes, layers, rows, columns) = planes.dim();
    ensure!(
        n_planes > 0
            && cell > 0
            && layers == depth
            && rows >= height.div_ceil(cell)
            && columns >= width.div_ceil(cell),
        "the planes must cover the labels"
    );
    let adder = || {
        // Running sums along the row, with the planes side by side, make each run one subtraction.
        let (mut running, mut loaded) = (vec![0.0; (width + 1) * n_planes], None);
        move |[z, y]: [usize; 2], runs: &[Run], sums: &mut [f64]| {
            if loaded.replace([z, y / cell]) != Some([z, y / cell]) {
                for (plane, values) in
                    planes.slice(s![.., z, y / cell, ..]).outer_iter().enumerate()
                {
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
            for Run { columns, slot } in runs {
                let starts = running[columns.start * n_planes..].iter();
                let ends = starts.zip(&running[columns.end * n_planes..]);
                let totals = sums[*slot..][..n_planes].iter_mut();
                totals.zip(ends).for_each(|(total, (start, end))| *total += end - start);
            }
        }
    };
    sum_runs(labels, n_planes, adder, context)
}
