//! One graph of the pyramid, and the step to the next.

use ndarray::{ArrayView2, ArrayView3};
use rayon::prelude::*;

use super::Settings;
use super::sparse::{RowSum, Sparse, keep_strongest};
use crate::base::grid::row_major;
use crate::{Context, Result};

pub const MAX_CHANNELS: usize = 4;
/// The number of levels whose variance an aggregate remembers as its texture.
const TEXTURE_LEVELS: usize = 4;
/// Couplings stop here, well above the range in which their products would underflow.
const WEAKEST: f32 = 1e-20;

pub type Color = [f32; MAX_CHANNELS];

/// A pixel, or a soft set of the nodes one level down.
#[derive(Clone, Copy, Default)]
pub struct Aggregate {
    pub mean: Color,
    /// For each of the first levels, the root of the mean variance among its nodes' children.
    pub texture: [f32; TEXTURE_LEVELS],
    pub area: f32,
    /// The diagonal of the couplings: twice the weight of the edges inside.
    pub internal: f32,
}

pub struct Level {
    pub aggregates: Vec<Aggregate>,
    /// Symmetric, and without the diagonal.
    pub couplings: Sparse,
}

#[inline]
fn squared_distance<const N: usize>(a: [f32; N], b: [f32; N]) -> f32 {
    let mut sum = 0.0;
    for axis in 0..N {
        sum += (a[axis] - b[axis]) * (a[axis] - b[axis]);
    }
    sum
}

impl Level {
    /// The 4-connected graph of the valid pixels, in scan order.
    pub fn of_pixels(
        channels: ArrayView3<f32>,
        valid: ArrayView2<bool>,
        settings: &Settings,
        context: &Context,
    ) -> Result<Self> {
        const MASKED: u32 = u32::MAX;
        let width = valid.ncols();
        let mut nodes = vec![MASKED; valid.len()];
        let mut pixels = Vec::with_capacity(valid.len());
        for (pixel, _) in (0_u32..).zip(row_major(valid).iter()).filter(|(_, valid)| **valid) {
            nodes[pixel as usize] = pixels.len() as u32;
            pixels.push(pixel);
        }
        let planes: Vec<_> = channels.outer_iter().map(row_major).collect();
        let aggregate = |&pixel: &u32| {
            let mut aggregate = Aggregate { area: 1.0, ..Default::default() };
            for (mean, plane) in aggregate.mean.iter_mut().zip(&planes) {
                *mean = plane[pixel as usize];
            }
            aggregate
        };
        let aggregates: Vec<_> = pixels.par_iter().map(aggregate).collect();
        let couplings = Sparse::from_fn(pixels.len(), context, |node, row| {
            let (pixel, column) = (pixels[node] as usize, (pixels[node] % width as u32) as usize);
            let left = if column > 0 { pixel - 1 } else { usize::MAX };
            let right = if column + 1 < width { pixel + 1 } else { usize::MAX };
            for other in [pixel.wrapping_sub(width), left, right, pixel + width] {
                if let Some(&other) = nodes.get(other).filter(|&&other| other != MASKED) {
                    let (a, b) = (aggregates[node].mean, aggregates[other as usize].mean);
                    let exponent = settings.pixel_contrast * squared_distance(a, b).sqrt();
                    row.push((other, (-exponent).exp().max(WEAKEST)));
                }
            }
        })?;
        Ok(Self { aggregates, couplings })
    }

    /// Returns the interpolation from the next level, and that level; `None` if it is no smaller.
    ///
    /// Below the `leaf_level`, this level gives up what only this step needs.
    pub fn coarsen(
        &mut self,
        depth: usize,
        settings: &Settings,
        context: &Context,
    ) -> Result<Option<(Sparse, Self)>> {
        let (seeds, n_seeds) = self.choose_seeds(settings.seed_share);
        if n_seeds == seeds.len() {
            return Ok(None);
        }
        let parents = self.interpolation(seeds, settings, context)?;
        let children = parents.transposed(n_seeds);
        let mut aggregates: Vec<_> =
            (0..n_seeds).into_par_iter().map(|seed| self.pool(children.row(seed), depth)).collect();
        if depth < settings.leaf_level {
            self.aggregates = Vec::new();
        }
        let mut couplings = Sparse::build(
            n_seeds,
            context,
            || RowSum::new(n_seeds),
            |sum, seed, row| {
                sum.add_product(children.row(seed), &self.couplings, &parents);
                let own = &aggregates[seed];
                row.extend(sum.drain().map(|(other, weight)| {
                    let factor = likeness(own, &aggregates[other as usize], settings);
                    (other, (weight * factor).max(WEAKEST))
                }));
            },
        )?;
        if (1..settings.leaf_level).contains(&depth) {
            self.couplings = Sparse::default();
        }
        split_diagonal(&mut couplings, &mut aggregates, settings.negligible);
        Ok(Some((parents, Self { aggregates, couplings })))
    }

    /// Numbers the seeds: nodes that have under `share` of their couplings to earlier seeds.
    fn choose_seeds(&self, share: f32) -> (Vec<Option<u32>>, usize) {
        let n_nodes = self.aggregates.len();
        let total_area: f64 = self.aggregates.iter().map(|node| f64::from(node.area)).sum();
        let mean_area = (total_area / n_nodes as f64) as f32;
        let mut to_seeds = vec![0.0; n_nodes];
        let mut is_seed = vec![false; n_nodes];
        // Large nodes go first. Two sweeps do as well as a sort, in linear time.
        for large in [true, false] {
            for (node, aggregate) in self.aggregates.iter().enumerate() {
                let cut = || self.couplings.row(node).iter().map(|entry| entry.1).sum::<f32>();
                if (aggregate.area > mean_area) == large && to_seeds[node] <= share * cut() {
                    is_seed[node] = true;
                    for &(other, weight) in self.couplings.row(node) {
                        to_seeds[other as usize] += weight;
                    }
                }
            }
        }
        let mut n_seeds = 0;
        let number = |&is_seed: &bool| {
            n_seeds += u32::from(is_seed);
            is_seed.then(|| n_seeds - 1)
        };
        (is_seed.iter().map(number).collect(), n_seeds as usize)
    }

    /// Shares each node among its most strongly coupled seeds. A seed belongs to itself.
    fn interpolation(
        &self,
        seeds: Vec<Option<u32>>,
        settings: &Settings,
        context: &Context,
    ) -> Result<Sparse> {
        Sparse::from_fn(seeds.len(), context, |node, row| {
            if let Some(seed) = seeds[node] {
                return row.push((seed, 1.0));
            }
            let start = row.len();
            let couplings = self.couplings.row(node).iter();
            row.extend(couplings.filter_map(|&(to, weight)| Some((seeds[to as usize]?, weight))));
            keep_strongest(row, start, settings.max_parents, settings.parent_share);
        })
    }

    /// The aggregate that holds the given shares of nodes of this level, which is number `depth`.
    fn pool(&self, children: &[(u32, f32)], depth: usize) -> Aggregate {
        let mut pooled = Aggregate::default();
        let mut variances = [0.0; TEXTURE_LEVELS];
        for &(child, share) in children {
            let child = &self.aggregates[child as usize];
            let area = share * child.area;
            pooled.area += area;
            pooled.internal += share * child.internal;
            for channel in 0..MAX_CHANNELS {
                pooled.mean[channel] += area * child.mean[channel];
            }
            for (variance, deviation) in variances.iter_mut().zip(child.texture) {
                *variance += area * deviation * deviation;
            }
        }
        for mean in &mut pooled.mean {
            *mean /= pooled.area;
        }
        if let Some(variance) = variances.get_mut(depth) {
            for &(child, share) in children {
                let child = &self.aggregates[child as usize];
                *variance += share * child.area * squared_distance(child.mean, pooled.mean);
            }
        }
        for (deviation, variance) in pooled.texture.iter_mut().zip(variances) {
            *deviation = (variance / pooled.area).sqrt();
        }
        pooled
    }
}

/// The factor by which differences of colour and texture weaken a coupling.
#[inline]
fn likeness(a: &Aggregate, b: &Aggregate, settings: &Settings) -> f32 {
    let color = squared_distance(a.mean, b.mean).sqrt();
    let texture = squared_distance(a.texture, b.texture).sqrt();
    (-settings.mean_contrast * color - settings.texture_contrast * texture).exp()
}

/// Moves the diagonal into the aggregates, and drops couplings that matter to neither end.
fn split_diagonal(product: &mut Sparse, aggregates: &mut [Aggregate], negligible: f32) {
    let floor = |(node, aggregate): (usize, &mut Aggregate)| {
        let mut cut = 0.0;
        for &(other, weight) in product.row(node) {
            let is_own = other as usize == node;
            aggregate.internal += if is_own { weight } else { 0.0 };
            cut += if is_own { 0.0 } else { weight };
        }
        negligible * cut
    };
    let floors: Vec<f32> = aggregates.par_iter_mut().enumerate().map(floor).collect();
    product.retain(|node, (other, weight)| {
        (weight >= floors[node].min(floors[other as usize])) & (other as usize != node)
    });
}
