//! Connected patches of one value, found as runs along the rows and joined across them.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU32};

use crate::base::strips::{Layout, for_each_run};
use crate::base::tasks::offsets;
use crate::base::union_find::SharedUnionFind;
use crate::{Context, Result};

#[derive(Clone, Copy)]
struct Run {
    start: u32,
    end: u32,
    value: i32,
}

/// The runs of one strip.
struct Runs {
    runs: Vec<Run>,
    /// Where each row's runs start, and the last one's end.
    starts: Vec<u32>,
}

pub struct Patches {
    layout: Layout,
    strips: Vec<Runs>,
    /// The runs before each strip.
    firsts: Vec<usize>,
    /// The patch of each run, from 1 in scan order.
    numbers: Vec<i32>,
}

impl Patches {
    /// Finds the face-connected patches over which `key` has one value other than 0.
    pub fn find(
        values: &[i32],
        layout: Layout,
        key: impl Fn(i32) -> i32 + Sync,
        context: &Context,
    ) -> Result<Self> {
        let strips = context.map(layout.strips(), |rows| {
            let (mut keys, mut runs, mut starts) = (Vec::new(), Vec::new(), vec![0]);
            for row in rows {
                keys.clear();
                keys.extend(layout.row(values, row).iter().map(|&value| key(value)));
                for_each_run(context.level, &keys, |value, Range { start, end }| {
                    runs.push(Run { start: start as u32, end: end as u32, value });
                });
                starts.push(runs.len() as u32);
            }
            runs.shrink_to_fit();
            Runs { runs, starts }
        })?;
        let firsts = offsets(strips.iter().map(|strip| strip.runs.len()));
        let sets = SharedUnionFind::new(firsts[strips.len()], context);
        let patches = Self { layout, strips, firsts, numbers: Vec::new() };
        // A strip's first rows reach into the strips before it, which sews the seams.
        context.for_each(layout.strips(), |rows| {
            for row in rows {
                for before in layout.rows_before(row).into_iter().flatten() {
                    patches.join_rows(before, row, &sets);
                }
            }
        })?;
        Ok(Self { numbers: sets.into_labels(context)?, ..patches })
    }

    /// Writes each patch's number over it, and leaves the rest.
    pub fn paint(&self, labels: &mut [i32], context: &Context) -> Result<()> {
        context.for_each(self.layout.strips_of(labels), |(rows, labels)| {
            for (row, labels) in rows.zip(labels.chunks_mut(self.layout.width)) {
                let (first, runs) = self.runs(row);
                for (run, &number) in runs.iter().zip(&self.numbers[first..]) {
                    labels[run.start as usize..run.end as usize].fill(number);
                }
            }
        })
    }

    /// The value and the area of each patch.
    pub fn describe(&self, context: &Context) -> Result<(Vec<i32>, Vec<u32>)> {
        let count = self.numbers.iter().fold(0, |a, &b| a.max(b)) as usize;
        let values = context.tabulate(count, |_| AtomicI32::new(0));
        let areas = context.tabulate(count, |_| AtomicU32::new(0));
        context.for_each(self.strips.iter().zip(&self.firsts), |(strip, &first)| {
            for (run, &number) in strip.runs.iter().zip(&self.numbers[first..]) {
                if areas[number as usize - 1].fetch_add(run.end - run.start, Relaxed) == 0 {
                    values[number as usize - 1].store(run.value, Relaxed);
                }
            }
        })?;
        let values = values.into_iter().map(AtomicI32::into_inner).collect();
        Ok((values, areas.into_iter().map(AtomicU32::into_inner).collect()))
    }

    /// The index of a row's first run, and all its runs.
    fn runs(&self, row: usize) -> (usize, &[Run]) {
        let (strip, row) = (row / self.layout.strip_rows, row % self.layout.strip_rows);
        let Runs { runs, starts } = &self.strips[strip];
        let (start, end) = (starts[row] as usize, starts[row + 1] as usize);
        (self.firsts[strip] + start, &runs[start..end])
    }

    fn join_rows(&self, before: usize, row: usize, sets: &SharedUnionFind) {
        let ((first_upper, upper), (first_lower, lower)) = (self.runs(before), self.runs(row));
        let (mut i, mut j) = (0, 0);
        while let (Some(a), Some(b)) = (upper.get(i), lower.get(j)) {
            if (a.value == b.value) & (a.start < b.end) & (b.start < a.end) {
                sets.unite((first_upper + i) as u32, (first_lower + j) as u32);
            }
            i += usize::from(a.end <= b.end);
            j += usize::from(b.end <= a.end);
        }
    }
}
