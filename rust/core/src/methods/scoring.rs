//! Networks that score borders or nodes, one column of features at a time.

use fearless_simd::dispatch;
use ndarray::{Array2, ArrayViewMut2, Axis};

use crate::base::tasks::Schedule;
use crate::image::network::Network;
use crate::image::pointwise::sigmoid;
use crate::{Context, Result, ensure};

/// So many things are described at once, each in one lane of the vectors.
pub const LANES: usize = 16;
pub type Lanes<T> = [T; LANES];

/// Columns that stay in cache through all layers. Rows a power of two apart would evict each other.
const BATCH: usize = 31 * LANES;

/// The indices from `first`. Those past a `count` repeat the last.
#[inline(always)]
pub fn lanes_from(first: usize, count: usize) -> Lanes<usize> {
    std::array::from_fn(|lane| (first + lane).min(count - 1))
}

/// A column of features for each of `count` things. Inline `describe`, so that it gets vectors.
pub fn describe_each<const N: usize>(
    count: usize,
    describe: impl Fn(Lanes<usize>) -> [Lanes<f32>; N] + Sync,
    context: &Context,
) -> Result<Array2<f32>> {
    let mut features = context.zeros((N, count));
    let batches = features.axis_chunks_iter_mut(Axis(1), BATCH).zip((0..).step_by(BATCH));
    context.for_each(batches, |(columns, first)| fill(columns, first, &describe, context))?;
    Ok(features)
}

/// The chance that a scorer gives each column of [`describe_each`]; those are never all in memory.
pub fn score_each<const N: usize>(
    scorer: &Network,
    count: usize,
    describe: impl Fn(Lanes<usize>) -> [Lanes<f32>; N] + Sync,
    context: &Context,
) -> Result<Vec<f32>> {
    let alone = Context::new(context.level, context.vnni, Schedule::Serial, context.grain);
    let mut scores = context.filled(count, 0.0);
    context.try_map(scores.chunks_mut(BATCH).zip((0..).step_by(BATCH)), |(scores, first)| {
        let mut columns = Array2::zeros((N, scores.len()));
        fill(columns.view_mut(), first, &describe, context);
        // To the network, the columns are the pixels of an image with one row.
        let outputs = scorer.run(&[columns.view().insert_axis(Axis(1))], &alone)?;
        let logits = outputs.first().and_then(|logits| logits.as_slice()).unwrap_or_default();
        ensure!(logits.len() == scores.len(), "a scorer must give one number for each column");
        dispatch!(context.level, _ => for (score, &logit) in scores.iter_mut().zip(logits) {
            *score = sigmoid(logit);
        });
        Ok(())
    })?;
    Ok(scores)
}

fn fill<const N: usize>(
    mut columns: ArrayViewMut2<f32>,
    first: usize,
    describe: &impl Fn(Lanes<usize>) -> [Lanes<f32>; N],
    context: &Context,
) {
    let count = columns.ncols();
    let mut rows = Vec::from_iter(columns.rows_mut().into_iter().flat_map(|row| row.into_slice()));
    dispatch!(context.level, _ => for start in (0..count).step_by(LANES) {
        for (row, lanes) in rows.iter_mut().zip(&describe(lanes_from(first + start, first + count))) {
            match row[start..].first_chunk_mut() {
                Some(whole) => *whole = *lanes,
                None => row[start..].copy_from_slice(&lanes[..count - start]),
            }
        }
    });
}
