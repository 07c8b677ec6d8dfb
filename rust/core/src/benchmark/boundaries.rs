//! Thresholds an edge map, thins it and matches it with people's boundaries.

use std::convert::identity;

use fearless_simd::{Simd, dispatch};
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::bitmap::{Bitmap, Layout, Pixels};
use super::disc::Disc;
use super::matching::for_each_pair;
use super::thinning;
use crate::base::grid::{column_as_row, ensure_indexable};
use crate::{Context, Result, ensure};

/// Thins a binary image to lines one pixel wide, as MATLAB's `bwmorph(image, 'thin', inf)`.
pub fn thin(image: ArrayView2<bool>, context: &Context) -> Result<Array2<bool>> {
    ensure_indexable("image", image.shape())?;
    let layout = Layout::new(image.dim(), 1);
    let mut bitmap = layout.pack(image, identity);
    dispatch!(context.level, simd => thinning::thin(simd, &mut bitmap, &layout, context))?;
    Ok(layout.unpack(&bitmap))
}

/// A largest matching of pixels at most `radius` apart, as rows of `(y, x)` in `predicted`
/// followed by `(y, x)` in `human`.
pub fn match_pixels(
    predicted: ArrayView2<bool>,
    human: ArrayView2<bool>,
    radius: f64,
    context: &Context,
) -> Result<Array2<i32>> {
    let disc = disc_for(predicted.dim(), &[human], radius)?;
    let layout = disc.layout;
    let sets = [human, predicted].map(|image| Pixels::new(layout.pack(image, identity)));
    let mut pairs = Vec::new();
    dispatch!(context.level, simd => for_each_pair(simd, &disc, sets.each_ref(), context, |places| {
        let [(v, u), (y, x)] = places.map(|place| layout.pixel(place));
        pairs.push([y, x, v, u].map(|coordinate| coordinate as i32));
    }))?;
    Ok(pairs.into())
}

/// For each of the rising `thresholds`, a row of four counts: matched human pixels, all human
/// pixels, predicted pixels matched to anyone, and all predicted pixels.
pub fn boundary_counts(
    strength: ArrayView2<f32>,
    thresholds: &[f32],
    people: &[ArrayView2<bool>],
    radius: f64,
    context: &Context,
) -> Result<Array2<i64>> {
    ensure!(!thresholds.is_empty() && thresholds.is_sorted(), "thresholds must rise");
    let strength = column_as_row(strength);
    let people = Vec::from_iter(people.iter().map(|&person| column_as_row(person)));
    let disc = disc_for(strength.dim(), &people, radius)?;
    let people: Vec<_> = (people.par_iter())
        .map(|&person| dispatch!(context.level, _ => Pixels::new(disc.layout.pack(person, identity))))
        .collect();
    let (places, sizes) = strongest_first(strength, thresholds, &disc.layout);
    let runs: Vec<_> = sizes.chunk_by(|a, b| a == b).collect();
    let counts = runs.par_iter().with_max_len(1).map(|run| {
        let mut predicted = disc.layout.blank();
        places[..run[0]].iter().for_each(|&place| predicted.insert(place));
        let counts =
            dispatch!(context.level, simd => count(simd, predicted, &people, &disc, context))?;
        Ok(vec![counts.map(|count| count as i64); run.len()])
    });
    Ok(counts.collect::<Result<Vec<_>>>()?.concat().into())
}

fn disc_for(shape: (usize, usize), people: &[ArrayView2<bool>], radius: f64) -> Result<Disc> {
    ensure_indexable("the prediction", &[shape.0, shape.1])?;
    ensure!(people.iter().all(|map| map.dim() == shape), "boundary maps must have one shape");
    ensure!(
        (0.0..=Disc::MAX_RADIUS).contains(&radius),
        "the tolerance must be from 0 to {} pixels, not {radius}",
        Disc::MAX_RADIUS
    );
    Ok(Disc::new(radius, shape))
}

/// Orders places so that each threshold keeps a prefix, and gives the length of each prefix.
fn strongest_first(
    strength: ArrayView2<f32>,
    thresholds: &[f32],
    layout: &Layout,
) -> (Vec<usize>, Vec<usize>) {
    let mut bands = vec![Vec::new(); thresholds.len()];
    for (y, row) in strength.outer_iter().enumerate() {
        row.iter().enumerate().filter(|&(_, &value)| value >= thresholds[0]).for_each(
            |(x, &value)| {
                let band = thresholds.partition_point(|&threshold| threshold <= value) - 1;
                bands[band].push(layout.place((y, x)));
            },
        );
    }
    let (mut places, mut sizes) = (Vec::new(), vec![0; thresholds.len()]);
    for (band, size) in bands.into_iter().zip(&mut sizes).rev() {
        places.extend(band);
        *size = places.len();
    }
    (places, sizes)
}

#[inline(always)]
fn count<S: Simd>(
    simd: S,
    mut predicted: Bitmap,
    people: &[Pixels],
    disc: &Disc,
    context: &Context,
) -> Result<[usize; 4]> {
    thinning::thin(simd, &mut predicted, &disc.layout, context)?;
    let (predicted, mut matched, mut n_recalled) = (Pixels::new(predicted), disc.layout.blank(), 0);
    for person in people {
        for_each_pair(simd, disc, [person, &predicted], context, |[_, place]| {
            matched.insert(place);
            n_recalled += 1;
        })?;
    }
    let n_humans = people.iter().map(|person| person.count).sum();
    Ok([n_recalled, n_humans, matched.count(), predicted.count])
}
