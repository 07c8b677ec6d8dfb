//! Sums over labelled regions. Row `i` of a result belongs to label `i + 1`.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::dispatch;
use ndarray::{Array2, ArrayView, ArrayView4, ArrayViewD, Axis, Dimension};
use rustc_hash::{FxBuildHasher, FxHashMap};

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
        let (mut add, mut slots) =
            (adder(), FxHashMap::with_capacity_and_hasher(256, FxBuildHasher));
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
    let areas = sum_runs(labels, 1, || add_areas, context)?;
    Ok(context.tabulate(areas.len(), |label| areas[[label, 0]] as i64))
}

/// `(C, h, w)` planes over an image, or `(C, D, h, w)` planes over a volume, each of whose values
/// covers so many x so many pixels of one plane.
pub type Stack<'a> = (ArrayViewD<'a, f32>, usize);

/// For each region, its area if asked for, and then its sums of the planes of all the `stacks`.
pub fn stack_sums(
    labels: ArrayViewD<i32>,
    stacks: &[Stack],
    with_area: bool,
    context: &Context,
) -> Result<Array2<f64>> {
    let layout = Layout::new("labels", labels.shape(), context)?;
    let (mut n_sums, mut adders) = (usize::from(with_area), Vec::new());
    for (planes, cell) in stacks {
        ensure!(planes.ndim() == labels.ndim() + 1, "planes need one more axis than the labels");
        adders.push(RunningSums::new(planes.view(), *cell, layout, n_sums)?);
        n_sums += planes.shape()[0];
    }
    ensure!(n_sums > 0, "there is nothing to sum");
    let adder = || {
        let mut adders = adders.clone();
        move |row: [usize; 2], runs: &[Run], sums: &mut [f64]| {
            if with_area {
                add_areas(row, runs, sums);
            }
            dispatch!(context.level, _ => for adder in &mut adders {
                // With the usual sizes known when compiling, loops unroll and nothing is divided.
                match (adder.planes.shape()[0], adder.cell) {
                    (1, 1) => adder.add::<1>(1, 1, row, runs, sums),
                    (3, 1) => adder.add::<3>(3, 1, row, runs, sums),
                    (16, 4) => adder.add::<4>(16, 4, row, runs, sums),
                    (count, cell) => adder.add::<1>(count, cell, row, runs, sums),
                }
            });
        }
    };
    sum_runs(labels, n_sums, adder, context)
}

fn add_areas(_: [usize; 2], runs: &[Run], sums: &mut [f64]) {
    runs.iter().for_each(|run| sums[run.slot] += run.columns.len() as f64);
}

/// Sums along a row of cells, with the planes side by side, which make each run one subtraction.
#[derive(Clone)]
struct RunningSums<'a> {
    planes: ArrayView4<'a, f32>,
    cell: usize,
    /// Where these planes' sums start among a region's.
    offset: usize,
    /// The sums before each cell of the row that is `loaded`.
    before: Vec<f64>,
    loaded: Option<[usize; 2]>,
}

impl<'a> RunningSums<'a> {
    fn new(
        planes: ArrayViewD<'a, f32>,
        cell: usize,
        layout: Layout,
        offset: usize,
    ) -> Result<Self> {
        let planes = if planes.ndim() == 3 { planes.insert_axis(Axis(1)) } else { planes };
        let planes: ArrayView4<f32> = planes.into_dimensionality().expect("four axes");
        let (count, depth, rows, columns) = planes.dim();
        ensure!(
            count > 0
                && cell > 0
                && depth == layout.depth
                && rows >= layout.height.div_ceil(cell)
                && columns >= layout.width.div_ceil(cell),
            "the planes must cover the labels"
        );
        Ok(Self { planes, cell, offset, before: vec![0.0; (columns + 2) * count], loaded: None })
    }

    /// Sums `N` planes at a time, so that their additions overlap. It must divide their `count`.
    #[inline(always)]
    fn add<const N: usize>(
        &mut self,
        count: usize,
        cell: usize,
        [z, y]: [usize; 2],
        runs: &[Run],
        sums: &mut [f64],
    ) {
        if self.loaded.replace([z, y / cell]) != Some([z, y / cell]) {
            let lines = self.planes.index_axis_move(Axis(1), z).index_axis_move(Axis(1), y / cell);
            for first in (0..count).step_by(N) {
                let rows: [_; N] = from_fn(|plane| row_major(lines.row(first + plane)));
                let (len, mut running) = (rows[0].len(), [0.0; N]);
                let rows = rows.each_ref().map(|row| &row[..len]);
                for (x, place) in (0..len).zip(self.before[count..].chunks_exact_mut(count)) {
                    running = from_fn(|plane| running[plane] + f64::from(rows[plane][x]));
                    place[first..][..N].copy_from_slice(&running);
                }
            }
        }
        let before = |cell: usize| &self.before[cell * count..][..count];
        for Run { columns, slot } in runs {
            let totals = &mut sums[slot + self.offset..][..count];
            if cell == 1 {
                let ends = before(columns.start).iter().zip(before(columns.end));
                totals.iter_mut().zip(ends).for_each(|(total, (start, end))| *total += end - start);
                continue;
            }
            // An end inside a cell lies between the sums before that cell and after it.
            let [(a, b, p, q), (c, d, r, s)] = [columns.start, columns.end].map(|x| {
                let (index, part) = (x / cell, x % cell);
                (before(index), before(index + 1), (cell - part) as f64, part as f64)
            });
            for first in (0..count).step_by(N) {
                let [a, b, c, d] = [a, b, c, d].map(|sums| &sums[first..][..N]);
                let added: [_; N] = from_fn(|i| (r * c[i] + s * d[i]) - (p * a[i] + q * b[i]));
                totals[first..][..N].iter_mut().zip(added).for_each(|(total, more)| *total += more);
            }
        }
    }
}
