//! What the photo model's networks see of the borders between regions.

use ndarray::{Array2, ArrayView2, Axis, aview1};

use crate::base::grid::row_major;
use crate::base::pairs::Pair;
use crate::tree::graph::{Pooled, pool_borders};
use crate::tree::linkage::Given;
use crate::{Context, Result, ensure};

const N_FEATURES: usize = 14;
const N_COLORS: usize = 3;
/// Beyond a photograph's size, larger regions are no more distinct.
const MAX_AREA: f32 = 1e5;

pub struct Described {
    /// As in [`Pooled`].
    pub pairs: Vec<Pair>,
    pub pools: Vec<i32>,
    /// A column for each pair.
    pub features: Array2<f32>,
}

/// Describes the borders between the `regions` that hold the basins, which are numbered from 0.
///
/// `given` has the mean contour on the basins' borders. A basin's `sums` are its area, its contour,
/// the three colours of each of `n_groups` groups of bands, and then the embedding of each.
pub fn describe_borders(
    regions: &[i32],
    given: Given,
    sums: ArrayView2<f64>,
    n_groups: usize,
    context: &Context,
) -> Result<Described> {
    given.ensure_valid(regions.len())?;
    let n_sums = sums.ncols();
    ensure!(
        sums.nrows() == regions.len()
            && n_groups > 0
            && n_sums.saturating_sub(2) / n_groups > N_COLORS,
        "each basin needs an area, a contour, and colours and an embedding for each group"
    );
    let along = |id: usize| {
        let (length, contour) = (given.lengths[id], given.strengths[id]);
        [1.0, contour, (contour + 1e-3).ln()].map(|value| f64::from(length * value))
    };
    let Pooled { pairs, sums: borders, pools } =
        pool_borders(regions, given.pairs, along, context)?;

    let n_regions = regions.iter().max().map_or(0, |&last| last as usize + 1);
    let (mut means, mut outlines) =
        (context.filled(n_regions * n_sums, 0.0), vec![[0.0; 2]; n_regions]);
    let (sums, step) = (row_major(sums), 16 * context.batch_size(n_regions));
    context.for_each(means.chunks_mut(step * n_sums).enumerate(), |(index, means)| {
        for (&region, sums) in regions.iter().zip(sums.chunks_exact(n_sums)) {
            let row = (region as usize).checked_sub(index * step).filter(|&row| row < step);
            let Some(row) = row else { continue };
            means[row * n_sums..].iter_mut().zip(sums).for_each(|(mean, sum)| *mean += sum);
        }
        for row in means.chunks_mut(n_sums) {
            let share = row[0].recip();
            row[1..].iter_mut().for_each(|mean| *mean *= share);
        }
    })?;
    for (pair, [length, contour, _]) in pairs.iter().zip(&borders) {
        for &region in pair {
            let [perimeter, outline] = outlines[region as usize];
            outlines[region as usize] = [perimeter + length, outline + contour];
        }
    }
    let side = |region: u32| {
        let (row, [perimeter, outline]) =
            (&means[region as usize * n_sums..][..n_sums], outlines[region as usize]);
        let (colors, embeddings) = row[2..].split_at(N_COLORS * n_groups);
        let [area, inside, perimeter, around] =
            [row[0], row[1], perimeter, outline / perimeter].map(|value| value as f32);
        Side { area, inside, perimeter, around, colors, embeddings }
    };

    let (mut features, step) =
        (context.zeros((N_FEATURES, pairs.len())), context.batch_size(pairs.len()));
    let batches = pairs.chunks(step).zip(borders.chunks(step));
    context.for_each(features.axis_chunks_iter_mut(Axis(1), step).zip(batches), |batch| {
        let (mut features, (pairs, borders)) = batch;
        for ((mut column, pair), &along) in
            features.columns_mut().into_iter().zip(pairs).zip(borders)
        {
            column.assign(&aview1(&describe(along, pair.map(side), n_groups)));
        }
    })?;
    Ok(Described { pairs, pools, features })
}

/// A region beside a border.
struct Side<'a> {
    area: f32,
    /// The mean contour within it.
    inside: f32,
    perimeter: f32,
    /// The mean contour along its outline.
    around: f32,
    colors: &'a [f64],
    embeddings: &'a [f64],
}

/// The networks' inputs, given the sums along a border of 1, the contour and its logarithm.
fn describe(along: [f64; 3], [a, b]: [Side; 2], n_groups: usize) -> [f32; N_FEATURES] {
    let [length, contour, log_contour] = along.map(|sum| sum as f32);
    let (small, large) = if a.area <= b.area { (&a, &b) } else { (&b, &a) };
    // The squared distance between the means, in the group where it is greatest.
    let gap = |a: &[f64], b: &[f64]| {
        let groups = a.chunks(a.len() / n_groups).zip(b.chunks(a.len() / n_groups));
        let gaps =
            groups.map(|(a, b)| a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>());
        gaps.fold(0.0, f64::max) as f32
    };
    [
        contour / length,
        log_contour / length, // low if the border has a gap
        length.ln(),
        (gap(a.colors, b.colors) + 1e-4).ln(),
        (gap(a.embeddings, b.embeddings) + 1e-2).ln(),
        small.area.min(MAX_AREA).ln(),
        large.area.min(MAX_AREA).ln(),
        length / small.perimeter,
        length / large.perimeter,
        small.around,
        large.around,
        small.inside,
        large.inside,
        (small.perimeter * small.perimeter / small.area).min(1e3).ln(), // its raggedness
    ]
}
