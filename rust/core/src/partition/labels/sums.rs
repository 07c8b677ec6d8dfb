//! Sums over labelled regions. Row `i` of a result belongs to label `i + 1`.

use std::array::from_fn;
use std::ops::Range;

use fearless_simd::dispatch;
use ndarray::{Array2, ArrayView, ArrayView3, ArrayView4, ArrayViewD, Axis, Dimension, s};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::ensure_label;
use crate::base::grid::{column_as_row, row_major};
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
    let areas = sum_runs(column_as_row(labels), 1, || add_areas, context)?;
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
    if matches!(labels.shape(), [.., (2..), 1])
        && stacks.iter().all(|s| s.0.shape().ends_with(&[1]))
    {
        let turned = stacks.iter().map(|(planes, cell)| (column_as_row(planes.view()), *cell));
        return stack_sums(column_as_row(labels), &Vec::from_iter(turned), with_area, context);
    }
    let layout = Layout::new("labels", labels.shape(), context)?;
    let (mut n_sums, mut adders) = (usize::from(with_area), Vec::new());
    for stacks in stacks.chunk_by(|a, b| a.1 == b.1) {
        let fits = stacks.iter().all(|(planes, _)| planes.ndim() == labels.ndim() + 1);
        ensure!(fits, "planes need one more axis than the labels");
        let adder = RunningSums::new(stacks, layout, n_sums)?;
        n_sums += adder.planes.len();
        adders.push(adder);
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
                match (adder.planes.len(), adder.cell) {
                    (1, 1) => adder.add::<1>(1, 1, row, runs, sums),
                    (2, 1) => adder.add::<2>(2, 1, row, runs, sums),
                    (3, 1) => adder.add::<3>(3, 1, row, runs, sums),
                    (4, 1) => adder.add::<4>(4, 1, row, runs, sums),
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
    planes: Vec<ArrayView3<'a, f32>>,
    cell: usize,
    /// Where these planes' sums start among a region's.
    offset: usize,
    /// The sums before each cell of the row that is `loaded`.
    before: Vec<f64>,
    loaded: Option<[usize; 2]>,
}

impl<'a> RunningSums<'a> {
    /// Takes the planes of some `stacks` whose cells are of one size.
    fn new(stacks: &'a [Stack], layout: Layout, offset: usize) -> Result<Self> {
        let cell = stacks[0].1;
        ensure!(cell > 0, "a cell must cover a pixel");
        let cells = [layout.depth, layout.height.div_ceil(cell), layout.width.div_ceil(cell)];
        let mut planes = Vec::new();
        for (stack, _) in stacks {
            let stack =
                if stack.ndim() == 3 { stack.view().insert_axis(Axis(1)) } else { stack.view() };
            let stack: ArrayView4<f32> = stack.into_dimensionality().expect("four axes");
            let (count, depth, rows, columns) = stack.dim();
            let covers = count > 0 && depth == cells[0] && rows >= cells[1] && columns >= cells[2];
            ensure!(covers, "the planes must cover the labels");
            planes.extend(stack.slice_move(s![.., .., .., ..cells[2]]).into_outer_iter());
        }
        let before = vec![0.0; (cells[2] + 2) * planes.len()];
        Ok(Self { planes, cell, offset, before, loaded: None })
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
            for first in (0..count).step_by(N) {
                let rows: [_; N] = from_fn(|plane| {
                    let plane = self.planes[first + plane].index_axis_move(Axis(0), z);
                    row_major(plane.index_axis_move(Axis(0), y / cell))
                });
                let (len, mut running) = (rows[0].len(), [0.0; N]);
                let rows = rows.each_ref().map(|row| &row[..len]);
                for (x, place) in (0..len).zip(self.before[count..].chunks_exact_mut(count)) {
                    running.iter_mut().zip(rows).for_each(|(sum, row)| *sum += f64::from(row[x]));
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
            let (start, end) = (columns.start / cell, columns.end / cell);
            let (q, s) = ((columns.start % cell) as f64, (columns.end % cell) as f64);
            let (p, r) = (cell as f64 - q, cell as f64 - s);
            let (a, b, c, d) = (before(start), before(start + 1), before(end), before(end + 1));
            for (block, totals) in totals.as_chunks_mut::<N>().0.iter_mut().enumerate() {
                let mut added = *totals;
                for (total, i) in added.iter_mut().zip(block * N..) {
                    *total += (r * c[i] + s * d[i]) - (p * a[i] + q * b[i]);
                }
                *totals = added;
            }
        }
    }
}
