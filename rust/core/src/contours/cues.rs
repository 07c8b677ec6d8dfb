//! Oriented histogram gradients, and the weighted sums of them that are mPb and local gPb.
//!
//! A large disc is a small one on pooled histograms. Sharpening and enlarging are linear, so
//! cues of one scale are summed first, and each scale is added to the enlarged coarser ones.

mod disc;
mod sharpen;
mod tiles;
mod votes;

use ndarray::{Array3, ArrayView2};

pub use self::disc::Split;
use self::disc::{Disc, MAX_ORIENTATIONS};
use self::sharpen::{Layer, sharpen_and_add};
use self::tiles::{Gradients, Term};
pub use self::votes::Channel;
use self::votes::{Codes, MAX_HALVINGS};
use crate::base::grid::ensure_indexable;
use crate::{Context, Result, ensure};

/// One channel seen through one disc.
#[derive(Clone, Copy)]
pub struct Cue {
    pub channel: usize,
    /// In pixels.
    pub radius: f32,
    /// The disc lies on cells of `2^halvings` pixels a side.
    pub halvings: usize,
}

/// `(K, H, W)` distances in `[0, 1]` between the two parts of a disc around each pixel.
///
/// The border is mirrored.
pub fn histogram_gradient(
    channel: Channel,
    radius: f32,
    split: Split,
    context: &Context,
) -> Result<Array3<f32>> {
    let terms = [Term { channel: 0, disc: 0, first_layer: 0, weights: vec![1.0] }];
    let discs = [Disc::new(radius, split, radius as usize)?];
    let gradients = Gradients::new(&encoded(&[channel], context)?, &discs, &terms, 1, context)?;
    gradients.into_planes(context)
}

/// `N` sums `(K, H, W)` of sharpened cues, with `(N, cues)` weights, over `(H, W)` channels.
pub fn weighted_cues(
    channels: &[Channel],
    cues: &[Cue],
    weights: ArrayView2<f32>,
    n_orientations: usize,
    context: &Context,
) -> Result<Vec<Array3<f32>>> {
    let channels = encoded(channels, context)?;
    ensure!(weights.ncols() == cues.len(), "weights need a column for each cue");
    ensure!((1..=64).contains(&weights.nrows()), "there must be 1 to 64 sums");
    ensure!((1..=MAX_ORIENTATIONS).contains(&n_orientations), "too many or too few orientations");
    let is_valid = |cue: &Cue| cue.channel < channels.len() && cue.halvings <= MAX_HALVINGS;
    ensure!(cues.iter().all(is_valid), "a cue names no channel, or is pooled too far");

    let mut coarser: Option<Vec<_>> = None;
    for halvings in (0..=cues.iter().map(|cue| cue.halvings).max().unwrap_or(0)).rev() {
        let pool = 1 << halvings;
        let Plan { discs, terms, layers } = Plan::new(cues, weights, halvings, n_orientations)?;
        let raw = Gradients::new(&channels, &discs, &terms, pool, context)?;
        let shape = [weights.nrows(), n_orientations, raw.height, raw.width];
        coarser = Some(sharpen_and_add(&raw, &layers, coarser.as_deref(), shape, context)?);
    }
    Ok(coarser.expect("the full size is always visited"))
}

/// How the cues on cells of one size reach the sums, through as few sharpened layers as possible.
#[derive(Default)]
struct Plan {
    discs: Vec<Disc>,
    terms: Vec<Term>,
    layers: Vec<Layer>,
}

impl Plan {
    fn new(
        cues: &[Cue],
        weights: ArrayView2<f32>,
        halvings: usize,
        n_orientations: usize,
    ) -> Result<Self> {
        let mut members: Vec<_> = (cues.iter().zip(weights.columns()))
            .filter(|(cue, weights)| cue.halvings == halvings && weights.iter().any(|&w| w != 0.0))
            .map(|(cue, weights)| {
                (cue.radius / (1 << halvings) as f32, cue.channel, weights.to_vec())
            })
            .collect();
        members.sort_by(|a, b| a.0.total_cmp(&b.0));
        let margin = members.last().map_or(0, |&(radius, ..)| radius as usize);
        let mut plan = Self::default();
        for family in members.chunk_by(|a, b| a.0 == b.0) {
            let (radius, disc) = (family[0].0, plan.discs.len());
            plan.discs.push(Disc::new(radius, Split::Lines(n_orientations), margin)?);
            // Weigh before sharpening if there are fewer sums than cues, and else after it.
            let (n_sums, first_layer) = (weights.nrows(), plan.layers.len());
            let weigh_first = n_sums < family.len();
            for (_, channel, weights) in family {
                let (first_layer, weights) = if weigh_first {
                    (first_layer, weights.clone())
                } else {
                    plan.layers.push(Layer { radius, gains: weights.clone() });
                    (plan.layers.len() - 1, vec![1.0])
                };
                plan.terms.push(Term { channel: *channel, disc, first_layer, weights });
            }
            if weigh_first {
                let only = |sum: usize| (0..n_sums).map(|other| f32::from(other == sum)).collect();
                plan.layers.extend((0..n_sums).map(|sum| Layer { radius, gains: only(sum) }));
            }
        }
        plan.terms.sort_by_key(|term| term.channel);
        Ok(plan)
    }
}

fn encoded(channels: &[Channel], context: &Context) -> Result<Vec<Codes>> {
    let shape = channels.first().map_or((0, 0), |channel| channel.shape());
    ensure_indexable("channels", &[channels.len(), shape.0, shape.1])?;
    ensure!(channels.iter().all(|channel| channel.shape() == shape), "channels differ in shape");
    context.try_map(channels, |channel| channel.encode(context))
}
