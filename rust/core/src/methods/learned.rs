//! The photo model's merge order: what its networks see of the borders between regions, and the
//! stages in which they score them.

use std::hint::select_unpredictable;

use ndarray::{Array2, ArrayView2};

use crate::base::grid::row_major;
use crate::base::pairs::Pair;
use crate::image::network::Network;
use crate::image::pointwise::ln;
use crate::methods::scoring::{LANES, Lanes, describe_each, score_each};
use crate::tree::graph::{Pooled, add_up, outline_sums, pool_borders};
use crate::tree::linkage::{Given, regions_below};
use crate::{Context, Result, ensure};

const N_FEATURES: usize = 14;
const N_COLORS: usize = 3;
/// Beyond a photograph's size, larger regions are no more distinct.
const MAX_AREA: f32 = 1e5;

/// The basins of an image, and their borders.
pub struct Basins<'a> {
    /// With the mean contour as their strength.
    borders: Given<'a>,
    /// Along each border, the sums of 1, the contour and its logarithm.
    along: Vec<[f32; 3]>,
    sums: ArrayView2<'a, f64>,
    n_groups: usize,
}

pub struct Described {
    /// As in [`Pooled`].
    pub pairs: Vec<Pair>,
    pub pools: Vec<i32>,
    /// A column for each pair.
    pub features: Array2<f32>,
}

impl<'a> Basins<'a> {
    /// `borders` have the mean contour as their strength. A basin's `sums` are its area, its
    /// contour, the three colours of each of `n_groups` groups of bands, then the embedding of each.
    pub fn new(
        borders: Given<'a>,
        sums: ArrayView2<'a, f64>,
        n_groups: usize,
        context: &Context,
    ) -> Result<Self> {
        borders.ensure_valid(sums.nrows())?;
        ensure!(
            n_groups > 0 && sums.ncols().saturating_sub(2) / n_groups > N_COLORS,
            "each basin needs an area, a contour, and colours and an embedding for each group"
        );
        let along = context.tabulate(borders.pairs.len(), |id| {
            let contour = borders.strengths[id];
            [1.0, contour, (contour + 1e-3).ln()].map(|value| borders.lengths[id] * value)
        });
        Ok(Self { borders, along, sums, n_groups })
    }

    /// Describes the borders between the `regions` that hold the basins, numbered from 0.
    pub fn describe(&self, regions: &[i32], context: &Context) -> Result<Described> {
        let regions = Regions::new(self, regions, context)?;
        let features = describe_each(regions.borders.pairs.len(), regions.describer(), context)?;
        let Pooled { pairs, pools, .. } = regions.borders;
        Ok(Described { pairs, pools, features })
    }

    /// Runs the `stages`. Each has a network that gives each border a logit.
    ///
    /// A stage scores the borders between the current regions. If it has a level, the
    /// basins then merge up to that, by the mean of their borders' scores so far. Returns those
    /// means, and the last regions.
    pub fn rescore(
        &self,
        stages: &[(&Network, Option<f32>)],
        context: &Context,
    ) -> Result<(Vec<f32>, Vec<i32>)> {
        let (n_basins, pairs) = (self.sums.nrows(), self.borders.pairs);
        let mut regions = context.tabulate(n_basins, |basin| basin as i32);
        // For each border, its last score and the sum of all.
        let (mut scores, mut strengths) = (context.filled(pairs.len(), [0.0; 2]), Vec::new());
        for (stage, &(scorer, level)) in stages.iter().enumerate() {
            let current = Regions::new(self, &regions, context)?;
            let pooled =
                score_each(scorer, current.borders.pairs.len(), current.describer(), context)?;
            scores = context.tabulate(pairs.len(), |id| {
                // A border inside a region keeps its last score.
                let ([last, total], pool) = (scores[id], current.borders.pools[id]);
                let score = *pooled.get(pool as usize).unwrap_or(&last);
                [score, total + score]
            });
            strengths = context.tabulate(pairs.len(), |id| scores[id][1] / (stage + 1) as f32);
            if let Some(level) = level {
                let given = Given { strengths: &strengths, ..self.borders };
                regions = regions_below(n_basins, given, level, context)?;
            }
        }
        Ok((strengths, regions))
    }
}

/// Groups of basins, and the borders between them.
struct Regions {
    borders: Pooled<3>,
    sides: Vec<Side>,
    /// A row for each region: its area, then the means of its basins' other sums.
    means: Vec<f64>,
    n_sums: usize,
    n_groups: usize,
}

/// A region beside a border.
struct Side {
    area: f32,
    log_area: f32,
    /// The mean contour within it.
    inside: f32,
    perimeter: f32,
    /// The mean contour along its outline.
    around: f32,
    raggedness: f32,
}

impl Regions {
    fn new(basins: &Basins, regions: &[i32], context: &Context) -> Result<Self> {
        let (n_basins, n_sums) = basins.sums.dim();
        ensure!(regions.len() == n_basins, "each basin needs a region");
        let along = |id: usize| basins.along[id].map(f64::from);
        let borders = pool_borders(regions, basins.borders.pairs, along, context)?;
        let n_regions = regions.iter().fold(0, |count, &region| count.max(region + 1)) as usize;
        let along = |id: usize| [borders.sums[id][0], borders.sums[id][1]];
        let (outlines, means) = context.join(
            || outline_sums(n_regions, &borders.pairs, along, context),
            || region_means(basins.sums, regions, n_regions, context),
        );
        let (outlines, means) = (outlines?, means?);
        let sides = context.tabulate(n_regions, |region| {
            let (row, [perimeter, outline]) = (&means[region * n_sums..], outlines[region]);
            let [area, inside, perimeter, around] =
                [row[0], row[1], perimeter, outline / perimeter].map(|value| value as f32);
            let raggedness = (perimeter * perimeter / area).min(1e3).ln();
            Side { area, log_area: area.min(MAX_AREA).ln(), inside, perimeter, around, raggedness }
        });
        Ok(Self { borders, sides, means, n_sums, n_groups: basins.n_groups })
    }

    /// Returns what gives the networks' inputs for some borders.
    fn describer(&self) -> impl Fn(Lanes<usize>) -> [Lanes<f32>; N_FEATURES] + Sync {
        let n_channels = (self.n_sums - 2) / self.n_groups - N_COLORS;
        #[inline(always)]
        move |ids: Lanes<usize>| {
            let mut features = [[0.0; LANES]; N_FEATURES];
            for (lane, id) in ids.into_iter().enumerate() {
                let pair = self.borders.pairs[id].map(|region| region as usize);
                let [length, contour, log_contour] = self.borders.sums[id].map(|sum| sum as f32);
                let (a, b) = (&self.sides[pair[0]], &self.sides[pair[1]]);
                let (small, large) = select_unpredictable(a.area <= b.area, (a, b), (b, a));
                let column: [f32; N_FEATURES] = [
                    contour / length,
                    log_contour / length, // low if the border has a gap
                    length,
                    self.gap(pair, 2, N_COLORS) + 1e-4,
                    self.gap(pair, 2 + N_COLORS * self.n_groups, n_channels) + 1e-2,
                    small.log_area,
                    large.log_area,
                    length / small.perimeter,
                    length / large.perimeter,
                    small.around,
                    large.around,
                    small.inside,
                    large.inside,
                    small.raggedness,
                ];
                features.iter_mut().zip(column).for_each(|(row, feature)| row[lane] = feature);
            }
            // The length and the two gaps count by their logarithms.
            features[2..5].as_flattened_mut().iter_mut().for_each(|value| *value = ln(*value));
            features
        }
    }

    /// The squared distance between two regions' means, in the group of bands where it is greatest.
    /// Each group has `len` of them, from the `first` on.
    #[inline(always)]
    fn gap(&self, pair: [usize; 2], first: usize, len: usize) -> f32 {
        let gaps = (0..self.n_groups).map(|group| {
            let [a, b] =
                pair.map(|row| &self.means[row * self.n_sums + first + group * len..][..len]);
            a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>()
        });
        gaps.fold(0.0, f64::max) as f32
    }
}

/// For each region, the sum of its basins' first column, and their others over that.
fn region_means(
    sums: ArrayView2<f64>,
    regions: &[i32],
    n_regions: usize,
    context: &Context,
) -> Result<Vec<f64>> {
    let (n_sums, sums) = (sums.ncols(), row_major(sums));
    let add = |totals: &mut [f64], basin: usize| {
        totals.iter_mut().zip(&sums[basin * n_sums..]).for_each(|(total, sum)| *total += sum);
    };
    let mut means = add_up([n_regions, n_sums], bytemuck::cast_slice(regions), add, context)?;
    context.for_each(means.chunks_mut(context.batch_size(n_regions) * n_sums), |rows| {
        for row in rows.chunks_mut(n_sums) {
            let share = row[0].recip();
            row[1..].iter_mut().for_each(|mean| *mean *= share);
        }
    })?;
    Ok(means)
}
