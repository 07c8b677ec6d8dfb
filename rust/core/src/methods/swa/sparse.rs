//! Sparse matrices, stored by rows.

use std::ops::Range;

use rayon::prelude::*;

use crate::{Context, Result};

/// A column and its value.
pub type Entry = (u32, f32);

const BLOCK_BITS: usize = 12;
const BLOCK_ROWS: usize = 1 << BLOCK_BITS;

/// Rows come in blocks, so that threads can build them apart and nothing is copied afterwards.
#[derive(Default)]
pub struct Sparse {
    blocks: Vec<Block>,
}

struct Block {
    starts: Vec<u32>,
    entries: Vec<Entry>,
}

impl Sparse {
    /// Builds a matrix in parallel. `push_row` appends one row's entries, with its thread's scratch.
    pub fn build<S>(
        n_rows: usize,
        context: &Context,
        scratch: impl Fn() -> S + Sync + Send,
        push_row: impl Fn(&mut S, usize, &mut Vec<Entry>) + Sync + Send,
    ) -> Result<Self> {
        let build_block = |(scratch, entries): &mut (S, Vec<Entry>), block: usize| {
            let rows = block * BLOCK_ROWS..n_rows.min((block + 1) * BLOCK_ROWS);
            let mut starts = Vec::with_capacity(rows.len() + 1);
            entries.clear();
            starts.push(0);
            for row in rows {
                push_row(scratch, row, entries);
                starts.push(entries.len() as u32);
            }
            // A copy has no spare capacity, which would be half of all the memory.
            context.check().map(|()| Block { starts, entries: entries.clone() })
        };
        let blocks = (0..n_rows.div_ceil(BLOCK_ROWS)).into_par_iter();
        let blocks = blocks.map_init(|| (scratch(), Vec::new()), build_block);
        Ok(Self { blocks: blocks.collect::<Result<_>>()? })
    }

    /// [`Sparse::build`] without scratch.
    pub fn from_fn(
        n_rows: usize,
        context: &Context,
        push_row: impl Fn(usize, &mut Vec<Entry>) + Sync + Send,
    ) -> Result<Self> {
        Self::build(n_rows, context, || (), |(), row, entries| push_row(row, entries))
    }

    pub fn n_rows(&self) -> usize {
        self.blocks.iter().map(|block| block.starts.len() - 1).sum()
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[Entry] {
        let block = &self.blocks[row >> BLOCK_BITS];
        &block.entries[block.span(row % BLOCK_ROWS)]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[Entry]> {
        self.blocks.iter().flat_map(|block| {
            (0..block.starts.len() - 1).map(|row| &block.entries[block.span(row)])
        })
    }

    /// Drops the entries that fail a test, which is also given their row.
    pub fn retain(&mut self, test: impl Fn(usize, Entry) -> bool + Sync) {
        self.blocks.par_iter_mut().enumerate().for_each(|(index, Block { starts, entries })| {
            let (mut start, mut kept) = (0, 0);
            for (row, end) in (index * BLOCK_ROWS..).zip(&mut starts[1..]) {
                for at in start..*end as usize {
                    entries[kept] = entries[at];
                    kept += usize::from(test(row, entries[at]));
                }
                start = std::mem::replace(end, kept as u32) as usize;
            }
            entries.truncate(kept);
        });
    }

    pub fn transposed(&self, n_columns: usize) -> Self {
        let mut counts = vec![0_u32; n_columns];
        for block in &self.blocks {
            block.entries.iter().for_each(|&(column, _)| counts[column as usize] += 1);
        }
        let mut blocks: Vec<Block> = counts.chunks(BLOCK_ROWS).map(Block::with_counts).collect();
        for (row, entries) in (0..).zip(self.rows()) {
            for &(column, value) in entries {
                let column = column as usize;
                let block = &mut blocks[column >> BLOCK_BITS];
                block.entries[(block.starts[column % BLOCK_ROWS + 1] - counts[column]) as usize] =
                    (row, value);
                counts[column] -= 1;
            }
        }
        Self { blocks }
    }
}

impl Block {
    fn with_counts(counts: &[u32]) -> Self {
        let mut starts = vec![0];
        counts.iter().for_each(|count| starts.push(starts[starts.len() - 1] + count));
        Self { entries: vec![(0, 0.0); starts[counts.len()] as usize], starts }
    }

    #[inline]
    fn span(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }
}

/// Adds up positive values by column, to make one row of a product.
pub struct RowSum {
    sums: Vec<f32>,
    columns: Vec<u32>,
    len: usize,
}

impl RowSum {
    pub fn new(n_columns: usize) -> Self {
        Self { sums: vec![0.0; n_columns], columns: vec![0; n_columns + 1], len: 0 }
    }

    /// Adds `factor` times a row.
    #[inline]
    pub fn add(&mut self, factor: f32, row: &[Entry]) {
        let mut len = self.len;
        for &(column, value) in row {
            let sum = &mut self.sums[column as usize];
            // Whether a column is new cannot be predicted, so it is noted without a branch.
            self.columns[len] = column;
            len += usize::from(*sum == 0.0);
            *sum += factor * value;
        }
        self.len = len;
    }

    /// Adds the product of a row and two matrices.
    #[inline]
    pub fn add_product(&mut self, row: &[Entry], first: &Sparse, second: &Sparse) {
        for &(i, share) in row {
            for &(j, weight) in first.row(i as usize) {
                self.add(share * weight, second.row(j as usize));
            }
        }
    }

    /// Yields the sums and starts afresh. It must be run to its end.
    #[inline]
    pub fn drain(&mut self) -> impl Iterator<Item = Entry> {
        let Self { sums, columns, len } = self;
        (columns[..std::mem::take(len)].iter())
            .map(|&column| (column, std::mem::take(&mut sums[column as usize])))
    }
}

/// Keeps the largest entries from `start` on, and scales them to sum to 1.
///
/// At most `limit` stay, and none below `share` of the largest, which comes first.
#[inline]
pub fn keep_strongest(entries: &mut Vec<Entry>, start: usize, limit: usize, share: f32) {
    let row = &mut entries[start..];
    if row.len() == 1 {
        row[0].1 = 1.0;
        return;
    }
    let (mut kept, mut total) = (0, 0.0);
    while kept < limit.min(row.len()) {
        let best = (kept + 1..row.len())
            .fold(kept, |best, other| if row[other].1 > row[best].1 { other } else { best });
        row.swap(kept, best);
        if row[kept].1 < share * row[0].1 {
            break;
        }
        total += row[kept].1;
        kept += 1;
    }
    row[..kept].iter_mut().for_each(|entry| entry.1 /= total);
    entries.truncate(start + kept);
}
