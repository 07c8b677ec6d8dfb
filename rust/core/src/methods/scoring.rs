//! Networks that score borders or nodes, one column of features at a time.

use fearless_simd::dispatch;
use ndarray::{Array2, ArrayViewMut2, Axis};

use crate::base::tasks::Schedule;
use crate::image::network::Network;
use crate::image::pointwise::sigmoid;
use crate::{Context, Result, ensure};

/// Columns that stay in cache through all layers. Rows a power of two apart would evict each other.
const BATCH: usize = 31 * 16;

/// A column of features for each of `count` things. Inline `describe`, so that it gets vectors.
pub fn describe_each<const N: usize>(
    count: usize,
    describe: impl Fn(usize) -> [f32; N] + Sync,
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
    describe: impl Fn(usize) -> [f32; N] + Sync,
    context: &Context,
) -> Result<Vec<f32>> {
    let (mut scores, alone) =
        (context.filled(count, 0.0), Context::new(context.level, Schedule::Serial, context.grain));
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
    describe: &impl Fn(usize) -> [f32; N],
    context: &Context,
) {
    dispatch!(context.level, _ => for index in 0..columns.ncols() {
        for (row, feature) in describe(first + index).into_iter().enumerate() {
            columns[[row, index]] = feature;
        }
    });
}
