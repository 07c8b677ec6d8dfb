//! The order in which basins merge, learned in stages as the regions grow.

use std::hint::select_unpredictable;

use fearless_simd::dispatch;
use ndarray::Array2;

use super::look::{self, Look, set_lane};
use super::regions::{Regions, Sums};
use crate::image::network::Network;
use crate::image::pointwise::ln;
use crate::methods::scoring::{LANES, Lanes, describe_each, lanes_from, score_each};
use crate::tree::graph::{Contracted, add_up, contract, outline_sums};
use crate::tree::linkage::{Given, regions_below};
use crate::{Context, Result, ensure};

const N_FEATURES: usize = 8 + 3 * look::N_FEATURES;

/// Describes each border by a column of numbers: itself, its two sides, and their union.
pub fn border_features(regions: Regions, context: &Context) -> Result<Array2<f32>> {
    describe_each(regions.borders.pairs.len(), describer(regions, context)?, context)
}

/// For each border, the chance that it parts two objects, or one from the background.
///
/// After each scorer but the last, the borders weaker than its level go. A border that goes at an
/// early stage stays below those that outlast it.
pub fn border_strengths(
    regions: Regions,
    scorers: &[&Network],
    levels: &[f32],
    context: &Context,
) -> Result<Vec<f32>> {
    ensure!(scorers.len() == levels.len() + 1, "each stage but the last needs a level");
    let count = regions.borders.pairs.len();
    let mut strengths = context.filled(count, 0.0);
    // The regions of the last stage, and the border of theirs that each given one is a part of.
    let (mut last, mut pools) = (None::<Merged>, context.tabulate(count, |id| id as i32));
    for (stage, scorer) in scorers.iter().enumerate() {
        let regions = last.as_ref().map_or(regions, |last| last.regions(regions));
        let n_borders = regions.borders.pairs.len();
        let scores = score_each(scorer, n_borders, describer(regions, context)?, context)?;
        let next = levels.get(stage).map(|&level| merged(regions, &scores, level, context));
        last = next.transpose()?;
        let step = context.task_size(count);
        context.for_each(strengths.chunks_mut(step).zip(pools.chunks_mut(step)), |batch| {
            for (strength, pool) in batch.0.iter_mut().zip(batch.1).filter(|one| *one.1 >= 0) {
                let score = scores[*pool as usize];
                *strength = if stage == 0 { score } else { (score + *strength) / 2.0 };
                *pool = last.as_ref().map_or(-1, |last| last.borders.pools[*pool as usize]);
            }
        })?;
    }
    Ok(strengths)
}

/// Fewer and larger [`Regions`].
pub struct Merged {
    /// The new number of each old region.
    pub table: Vec<i32>,
    pub borders: Contracted,
    pub sums: Vec<f64>,
}

impl Merged {
    fn regions<'a>(&'a self, like: Regions<'a>) -> Regions<'a> {
        Regions { borders: self.borders.given(), sums: &self.sums, ..like }
    }
}

/// Merges across the borders whose `strengths` are below a `level` on average.
pub fn merged(
    regions: Regions,
    strengths: &[f32],
    level: f32,
    context: &Context,
) -> Result<Merged> {
    let weighed = Given { strengths, ..regions.borders };
    let table = regions_below(regions.count(), weighed, level, context)?;
    let (borders, sums) = context.join(
        || contract(&table, regions.borders, context),
        || {
            let count = table.iter().max().map_or(0, |&last| last as usize + 1);
            let add = |totals: &mut [f64], region: usize| {
                totals.iter_mut().zip(regions.sums_of(region)).for_each(|(sum, one)| *sum += one);
            };
            add_up([count, regions.n_sums()], bytemuck::cast_slice(&table), add, context)
        },
    );
    Ok(Merged { borders: borders?, sums: sums?, table })
}

fn look_at_each(regions: Regions, context: &Context) -> Result<Vec<Look>> {
    let mut looks = context.filled(regions.count(), Look::default());
    let step = context.batch_size(looks.len());
    context.for_each(looks.chunks_mut(step).zip((0..).step_by(step)), |(looks, first)| {
        let mut sums = Sums::default();
        dispatch!(context.level, _ => for (looks, first) in looks.chunks_mut(LANES).zip((first..).step_by(LANES)) {
            for (lane, region) in lanes_from(first, regions.count()).into_iter().enumerate() {
                set_lane(&mut sums, lane, regions.sums_of(region).iter().copied());
            }
            let seen = regions.looks(&sums);
            looks.iter_mut().enumerate().for_each(|(lane, look)| *look = seen.lane(lane));
        });
    })?;
    Ok(looks)
}

/// Looks at each region once, and returns a function for the features of borders.
fn describer(
    regions: Regions,
    context: &Context,
) -> Result<impl Fn(Lanes<usize>) -> [Lanes<f32>; N_FEATURES] + Sync> {
    let Given { pairs, strengths: contours, lengths } = regions.borders;
    let along = |id: usize| [lengths[id], lengths[id] * contours[id]].map(f64::from);
    let (looks, outlines) = context.join(
        || look_at_each(regions, context),
        || outline_sums(regions.count(), pairs, along, context),
    );
    let (looks, outlines) = (looks?, outlines?);
    Ok(
        #[inline(always)]
        move |ids: Lanes<usize>| {
            let (mut features, mut unions) = ([[0.0; LANES]; N_FEATURES], Sums::default());
            for (lane, id) in ids.into_iter().enumerate() {
                let [a, b] = pairs[id].map(|region| region as usize);
                let (first, second) = (regions.sums_of(a), regions.sums_of(b));
                set_lane(&mut unions, lane, first.iter().zip(second).map(|(a, b)| a + b));

                let sides = select_unpredictable(first[0] <= second[0], [a, b], [b, a]);
                let (a, b, contour) = (&looks[a], &looks[b], contours[id]);
                let apart: f64 = (0..3).map(|axis| (a.centre[axis] - b.centre[axis]).powi(2)).sum();
                let apart = (apart as f32 / (a.radius * b.radius)).min(50.0) + 0.01;
                let span = regions.span(id).min(500.0) as f32;
                set_lane(&mut features, lane, [contour, contour + 0.01, span, apart]);
                for (side, region) in sides.into_iter().enumerate() {
                    let [perimeter, contour] = outlines[region].map(|sum| sum as f32);
                    features[4 + side][lane] = lengths[id] / perimeter;
                    features[6 + side][lane] = contour / perimeter;
                    for (index, &feature) in looks[region].features.iter().enumerate() {
                        features[8 + 2 * index + side][lane] = feature;
                    }
                }
            }
            for feature in features[1..4].as_flattened_mut() {
                *feature = ln(*feature);
            }
            features[8 + 2 * look::N_FEATURES..].copy_from_slice(&regions.looks(&unions).features);
            features
        },
    )
}
