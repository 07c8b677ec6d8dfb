//! Sparse matrices, from their entries in any order.

use crate::base::strips::ranges;
use crate::base::tasks::{offsets, split_by_lengths};
use crate::{Context, Result, ensure};

/// A column, and the value in it.
pub type Entry = (u32, f32);

/// A square matrix in compressed sparse row form.
pub struct SparseRows {
    pub values: Vec<f32>,
    pub columns: Vec<i32>,
    /// Where each row starts, and the last one ends.
    pub starts: Vec<i32>,
}

impl SparseRows {
    /// Checks that this is a matrix of the given size.
    pub fn check(&self, size: usize) -> Result<()> {
        let Self { values, columns, starts } = self;
        ensure!(starts.len() == size + 1, "the matrix must have {size} rows");
        ensure!(
            starts.is_sorted()
                && (starts[0], starts[size] as usize) == (0, values.len())
                && columns.len() == values.len()
                && columns.iter().fold(0, |last, &column| last.max(column as u32)) < size as u32,
            "the matrix is not in compressed sparse row form"
        );
        Ok(())
    }

    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = Entry> {
        let span = self.starts[row] as usize..self.starts[row + 1] as usize;
        let entries = self.columns[span.clone()].iter().zip(&self.values[span]);
        entries.map(|(&column, &value)| (column as u32, value))
    }

    pub fn row_sum(&self, row: usize) -> f64 {
        self.row(row).map(|(_, value)| f64::from(value)).sum()
    }

    /// Takes each entry with its row. Those in one place add up.
    pub fn from_entries(
        size: usize,
        entries: impl Iterator<Item = (usize, Entry)> + Clone,
        context: &Context,
    ) -> Result<Self> {
        let Groups { mut members, starts } = Groups::new(size, entries);
        ensure!(i32::try_from(members.len()).is_ok(), "the matrix has too many entries");
        let batches: Vec<_> = ranges(size, context.batch_size(8 * size).div_ceil(8)).collect();
        let lengths = batches.iter().map(|rows| starts[rows.end] - starts[rows.start]);
        let tasks = batches.iter().zip(split_by_lengths(&mut members, lengths));
        let parts = context.map(tasks, |(rows, members)| {
            let (mut merged, mut lengths) = (Vec::with_capacity(members.len()), Vec::new());
            for row in split_by_lengths(members, rows.clone().map(|y| starts[y + 1] - starts[y])) {
                row.sort_unstable_by_key(|entry| entry.0);
                let before = merged.len();
                for place in row.chunk_by(|a, b| a.0 == b.0) {
                    merged.push((place[0].0, place.iter().map(|entry| entry.1).sum::<f32>()));
                }
                lengths.push(merged.len() - before);
            }
            (merged, lengths)
        })?;
        let (merged, lengths): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Ok(Self {
            values: context.concat(&merged, |entry| entry.1)?,
            columns: context.concat(&merged, |entry| entry.0 as i32)?,
            starts: offsets(lengths.into_iter().flatten())
                .into_iter()
                .map(|at| at as i32)
                .collect(),
        })
    }
}

/// Members of numbered groups, in their first order within each.
pub struct Groups<T> {
    members: Vec<T>,
    starts: Vec<usize>,
}

impl<T: Copy + Default> Groups<T> {
    pub fn new(count: usize, members: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut sizes = vec![0; count];
        members.clone().for_each(|(group, _)| sizes[group] += 1);
        let starts = offsets(sizes);
        let (mut sorted, mut ends) = (vec![T::default(); starts[count]], starts.clone());
        members.for_each(|(group, member)| {
            sorted[ends[group]] = member;
            ends[group] += 1;
        });
        Self { members: sorted, starts }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn get(&self, group: usize) -> &[T] {
        &self.members[self.starts[group]..self.starts[group + 1]]
    }
}
