//! All that a table of regions needs of their pixels, in one pass.
//!
//! Each figure can be combined with that of another block of the same image.

use std::ops::Range;

use ndarray::{Array2, ArrayView3, ArrayView4, s};

use super::hull::{Point, convex_hull};
use super::measure::Measures;
use crate::base::grid::row_major;
use crate::base::strips::ranges;
use crate::partition::labels::count_labels;
use crate::{Context, Result, ensure};

const LANES: usize = 4;
const BATCH: usize = 256;

#[derive(Clone, Debug)]
pub struct Tally {
    pub measures: Measures,
    /// How often a line of pixels enters the region, going right, down and right, down, and down
    /// and left; then coming from each of the 9 neighbours in the plane before, in scan order.
    /// Crofton's formula turns these into a perimeter or a surface.
    pub chords: [i64; 13],
    /// The pixels at the corners of the region's convex hull, if it lies in an image.
    pub corners: Vec<Point>,
}

impl Tally {
    const EMPTY: Self = Self { measures: Measures::EMPTY, chords: [0; 13], corners: Vec::new() };

    /// Counts the entries into a run from the `index`th of the rows that come before its own.
    /// `before` starts one pixel before the run, and ends one after it.
    fn add_entries(&mut self, label: i32, index: usize, before: &[i32]) {
        let length = before.len() - 2;
        let is_other = |index: usize| i64::from(before[index] != label);
        let straight = before[1..=length].iter().filter(|&&other| other != label).count() as i64;
        let slants = [is_other(0) - is_other(length), 0, is_other(length + 1) - is_other(1)];
        let totals = self.chords[1 + 3 * index..].iter_mut();
        totals.zip(slants).for_each(|(total, slant)| *total += straight + slant);
    }

    /// Only the two ends of a row can be corners.
    fn add_ends(&mut self, [row, start]: Point, length: i64) {
        let end = [row, start + length - 1];
        match self.corners.last_mut() {
            Some(last) if last[0] == row => *last = end,
            _ => self.corners.extend([[row, start], end]),
        }
    }
}

/// The values of one band in one region.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    count: f64,
    /// The first value. Sums are taken from here, so that they keep their digits.
    origin: f64,
    sum: f64,
    squares: f64,
    least: f64,
    greatest: f64,
}

impl Spread {
    const EMPTY: Self = Self {
        count: 0.0,
        origin: 0.0,
        sum: 0.0,
        squares: 0.0,
        least: f64::INFINITY,
        greatest: f64::NEG_INFINITY,
    };

    fn add(&mut self, values: &[f64]) {
        if self.count == 0.0 {
            self.origin = values[0];
        }
        self.count += values.len() as f64;
        // Lanes that do not wait for each other become vectors.
        let [mut sums, mut squares] = [[0.0; LANES]; 2];
        let (mut least, mut greatest) = ([self.least; LANES], [self.greatest; LANES]);
        let (chunks, rest) = values.as_chunks::<LANES>();
        // The origin pads the rest: it adds nothing, and is no new extreme.
        let last = std::array::from_fn(|lane| *rest.get(lane).unwrap_or(&self.origin));
        let mut add_chunk = |chunk: &[f64; LANES]| {
            for (lane, &value) in chunk.iter().enumerate() {
                let offset = value - self.origin;
                sums[lane] += offset;
                squares[lane] += offset * offset;
                least[lane] = if value < least[lane] { value } else { least[lane] };
                greatest[lane] = if value > greatest[lane] { value } else { greatest[lane] };
            }
        };
        chunks.iter().for_each(&mut add_chunk);
        add_chunk(&last);
        self.sum += sums.iter().sum::<f64>();
        self.squares += squares.iter().sum::<f64>();
        self.least = least.into_iter().fold(self.least, f64::min);
        self.greatest = greatest.into_iter().fold(self.greatest, f64::max);
    }

    /// The count, the sum, the sum of squared deviations from the mean, the least and the greatest.
    pub fn figures(&self) -> [f64; 5] {
        let deviations = self.squares - self.sum * self.sum / self.count.max(1.0);
        [self.count, self.origin * self.count + self.sum, deviations, self.least, self.greatest]
    }
}

/// Tallies labels 1 and up, and the `valid` values of each of the `(C, D, H, W)` bands under them.
///
/// `framed` is `(D + 2, H + 2, W + 2)`: its rim holds the block's neighbours, or 0 beyond the
/// volume. For an image it has only the one plane. The spreads are `(labels, C)`.
pub fn tally<T: Copy + Into<f64>>(
    framed: ArrayView3<i32>,
    bands: ArrayView4<T>,
    valid: Option<ArrayView3<bool>>,
    context: &Context,
) -> Result<(Vec<Tally>, Array2<Spread>)> {
    let (n_labels, (n_bands, depth, height, width)) = (count_labels(framed)?, bands.dim());
    let rim = usize::from(framed.dim().0 > 1);
    let shape = (depth, height, width);
    ensure!(
        framed.dim() == (depth + 2 * rim, height + 2, width + 2),
        "labels must frame the bands"
    );
    ensure!(valid.is_none_or(|valid| valid.dim() == shape), "valid must fit the bands");
    let mut tallies = vec![Tally::EMPTY; n_labels];
    let mut spreads = Array2::from_elem((n_labels, n_bands), Spread::EMPTY);
    let pixels = row_major(framed);
    let line = |z: usize, y: usize| &pixels[(z * (height + 2) + y) * (width + 2)..][..width + 2];
    let valid = valid.map(row_major);
    // The bands are read for several rows at once, which spares a narrow image the cost of each.
    let batch = BATCH.div_ceil(width.max(1));
    let mut runs: Vec<(usize, Range<usize>)> = Vec::new();
    let mut values = Array2::zeros((batch, width));
    for (z, rows) in (0..depth).flat_map(|z| ranges(height, batch).map(move |rows| (z, rows))) {
        context.check()?;
        runs.clear();
        for y in rows.clone() {
            let row = line(z + rim, y + 1);
            let before = [line(z + rim, y), line(z, y), line(z, y + 1), line(z, y + 2)];
            let mut end = 0;
            for run in row[1..=width].chunk_by(i32::eq) {
                let (label, start) = (run[0], end);
                end += run.len();
                let Some(index) = (label as usize).checked_sub(1) else { continue };
                let (tally, first) = (&mut tallies[index], [z, y, start].map(|at| at as i64));
                tally.measures.add_run(first, run.len() as i64);
                tally.chords[0] += i64::from(row[start] != label);
                for (index, before) in before[..1 + 3 * rim].iter().enumerate() {
                    tally.add_entries(label, index, &before[start..end + 2]);
                }
                if rim == 0 {
                    tally.add_ends([first[1], first[2]], run.len() as i64);
                }
                let place = (y - rows.start) * width + start;
                match (&valid, runs.last_mut()) {
                    (Some(valid), _) => {
                        let flags = &valid[(z * height + y) * width..][start..end];
                        runs.extend(true_spans(flags, place).map(|span| (index, span)));
                    }
                    (_, Some(last)) if (last.0, last.1.end) == (index, place) => {
                        last.1.end += run.len();
                    }
                    _ => runs.push((index, place..place + run.len())),
                }
            }
        }
        for (band, stored) in bands.slice(s![.., z, rows, ..]).outer_iter().enumerate() {
            let mut values = values.slice_mut(s![..stored.nrows(), ..]);
            values.zip_mut_with(&stored, |value, &stored| *value = stored.into());
            let values = values.as_slice().expect("whole rows");
            for (index, span) in &runs {
                spreads[[*index, band]].add(&values[span.clone()]);
            }
        }
    }
    tallies.iter_mut().for_each(|tally| tally.corners = convex_hull(&tally.corners));
    Ok((tallies, spreads))
}

/// The runs of true flags, whose positions count from `start`.
fn true_spans(flags: &[bool], mut start: usize) -> impl Iterator<Item = Range<usize>> {
    flags.chunk_by(bool::eq).filter_map(move |run| {
        start += run.len();
        run[0].then_some(start - run.len()..start)
    })
}
