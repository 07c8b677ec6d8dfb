//! Plain objects that are too small to survive a reduction of the image.
//!
//! The image is averaged over square cells. A cell that stands out from most of a ring around it
//! is a seed, and the pixels of its colour that it reaches are a speck, unless they reach the ring.

use fearless_simd::{Level, dispatch};
use ndarray::ArrayView3;
use rayon::prelude::*;

use crate::base::grid::{ensure_indexable, for_each_neighbour, row_major};
use crate::{Context, Result};

/// The side of the smallest cells. An object of twice that side covers one wherever it lies.
const FIRST_CELL: usize = 4;
/// The ring's distance in cells, which leaves room for objects of two to four cells.
const REACH: usize = 3;
/// Of the ring's 24 cells, those that may resemble the seed, so that specks can have neighbours.
const MAX_ALIKE: u32 = 4;
/// The difference in at least one band that makes an object plain.
const MIN_CONTRAST: f32 = 0.25;
const MIN_AREA: usize = FIRST_CELL * FIRST_CELL;
/// Of the outline squared over the area, which is 16 for a square. Patches of texture exceed it.
const MAX_RAGGEDNESS: usize = 48;

pub struct Speck {
    /// Flat indices of connected pixels. The first is of the speck's own colour.
    pub pixels: Vec<usize>,
    /// How far it differs from its surroundings, in the band where it differs most.
    pub contrast: f32,
}

/// Finds disjoint specks in `(C, H, W)` planes, with cells of 4, 8... up to `max_cell` pixels.
///
/// The clearest come first. The result does not depend on the number of threads.
pub fn find_specks(
    planes: ArrayView3<f32>,
    max_cell: usize,
    context: &Context,
) -> Result<Vec<Speck>> {
    ensure_indexable("a band", &planes.shape()[1..])?;
    let (_, height, width) = planes.dim();
    let values = row_major(planes);
    let image = Planes { bands: values.chunks(height * width).collect(), height, width };
    let mut levels: Vec<Cells> = vec![];
    while FIRST_CELL << levels.len() <= max_cell.min(height / 2).min(width / 2) {
        levels.push(match levels.last() {
            None => Cells::averaging::<FIRST_CELL>(&image, FIRST_CELL),
            Some(finer) => Cells::averaging::<2>(&finer.planes(), 2 * finer.side),
        });
        context.check()?;
    }
    let mut seeds: Vec<_> = levels.iter().flat_map(|cells| cells.seeds(context.level)).collect();
    seeds.sort_by(|a, b| b.contrast.total_cmp(&a.contrast));
    let mut states = vec![State::Free; height * width];
    let mut specks = vec![];
    for seed in seeds {
        specks.extend(seed.grow(&image, &mut states));
        context.check()?;
    }
    Ok(specks)
}

struct Planes<'a> {
    bands: Vec<&'a [f32]>,
    height: usize,
    width: usize,
}

impl Planes<'_> {
    fn distance(&self, pixel: usize, color: &[f32]) -> f32 {
        let gaps = self.bands.iter().zip(color).map(|(band, value)| (band[pixel] - value).abs());
        gaps.fold(0.0, f32::max)
    }
}

/// The means over whole cells of `side` pixels, band by band.
struct Cells {
    means: Vec<f32>,
    height: usize,
    width: usize,
    side: usize,
}

impl Cells {
    fn averaging<const N: usize>(finer: &Planes, side: usize) -> Self {
        let (height, width) = (finer.height / N, finer.width / N);
        let mut means = vec![0.0; finer.bands.len() * height * width];
        means.par_chunks_mut(width).enumerate().for_each(|(index, means)| {
            let rows = finer.bands[index / height].chunks(finer.width).skip(index % height * N);
            for row in rows.take(N) {
                for (mean, values) in means.iter_mut().zip(row.as_chunks::<N>().0) {
                    *mean += values.iter().sum::<f32>() / (N * N) as f32;
                }
            }
        });
        Self { means, height, width, side }
    }

    fn planes(&self) -> Planes<'_> {
        let bands = self.means.chunks(self.height * self.width).collect();
        Planes { bands, height: self.height, width: self.width }
    }

    fn seeds(&self, level: Level) -> Vec<Seed> {
        let planes = &self.planes();
        let rows = (0..self.height).into_par_iter().flat_map_iter(|y| {
            let contrasts = dispatch!(level, _ => ring_contrasts(planes, y));
            let clear = contrasts.into_iter().enumerate().filter(|(_, value)| value.is_finite());
            clear.map(move |(x, contrast)| Seed {
                corner: [y * self.side, x * self.side],
                side: self.side,
                color: planes.bands.iter().map(|band| band[y * self.width + x]).collect(),
                contrast,
            })
        });
        rows.collect()
    }
}

/// For each cell of row `y`, the least distance to those of its ring that differ from it.
/// That is infinite where too few do.
#[inline(always)]
fn ring_contrasts(cells: &Planes, y: usize) -> Vec<f32> {
    let (width, reach) = (cells.width, REACH as isize);
    let (mut contrasts, mut n_alike) = (vec![f32::INFINITY; width], vec![0; width]);
    let mut distances = vec![];
    let turns = |along| [(-reach, along), (along, reach), (reach, -along), (-along, -reach)];
    for (down, right) in (-reach..reach).flat_map(turns) {
        let (other, len) =
            (y.wrapping_add_signed(down), width.saturating_sub(right.unsigned_abs()));
        if other >= cells.height || len == 0 {
            continue;
        }
        let (here, there) = ((-right).max(0) as usize, right.max(0) as usize);
        distances.clear();
        distances.resize(len, 0.0);
        for band in &cells.bands {
            let pairs = band[y * width + here..].iter().zip(&band[other * width + there..]);
            for (distance, (a, b)) in distances.iter_mut().zip(pairs) {
                *distance = (a - b).abs().max(*distance);
            }
        }
        let tallies = contrasts[here..].iter_mut().zip(&mut n_alike[here..]);
        for ((contrast, count), &distance) in tallies.zip(&distances) {
            let is_alike = distance < MIN_CONTRAST;
            *contrast = contrast.min(if is_alike { f32::INFINITY } else { distance });
            *count += u32::from(is_alike);
        }
    }
    for (contrast, count) in contrasts.iter_mut().zip(n_alike) {
        *contrast = if count > MAX_ALIKE { f32::INFINITY } else { *contrast };
    }
    contrasts
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Free,
    Reached,
    Taken,
}

struct Seed {
    corner: [usize; 2],
    side: usize,
    color: Vec<f32>,
    contrast: f32,
}

impl Seed {
    /// Floods the pixels that are nearer to the seed's colour than to its surroundings'.
    fn grow(&self, image: &Planes, states: &mut [State]) -> Option<Speck> {
        let [top, left] = self.corner;
        let is_alike = |pixel| image.distance(pixel, &self.color) < self.contrast / 2.0;
        let is_inside = |pixel: usize| {
            let offsets = [(pixel / image.width, top), (pixel % image.width, left)];
            let far = |(at, first): (usize, usize)| (2 * at + 1).abs_diff(2 * first + self.side);
            offsets.into_iter().all(|offset| far(offset) < (2 * REACH + 1) * self.side)
        };
        let centre = (top + self.side / 2) * image.width + left + self.side / 2;
        if states[centre] != State::Free || !is_alike(centre) {
            return None;
        }
        let (mut pixels, mut waiting, mut is_enclosed) = (vec![centre], vec![centre], true);
        states[centre] = State::Reached;
        while is_enclosed && let Some(pixel) = waiting.pop() {
            for_each_neighbour([image.height, image.width], pixel, |next| {
                if states[next] != State::Reached && is_alike(next) {
                    is_enclosed &= states[next] == State::Free && is_inside(next);
                    if is_enclosed {
                        states[next] = State::Reached;
                        pixels.push(next);
                        waiting.push(next);
                    }
                }
            });
        }
        let is_speck = is_enclosed && self.is_plain(&pixels, image, states);
        let state = if is_speck { State::Taken } else { State::Free };
        pixels.iter().for_each(|&pixel| states[pixel] = state);
        is_speck.then_some(Speck { pixels, contrast: self.contrast })
    }

    /// Whether the flooded `pixels` look like one thing, and not like a patch of texture or shade.
    fn is_plain(&self, pixels: &[usize], image: &Planes, states: &[State]) -> bool {
        let (area, mut outline, mut deviation) = (pixels.len(), 0, 0.0);
        for &pixel in pixels {
            deviation += image.distance(pixel, &self.color);
            for_each_neighbour([image.height, image.width], pixel, |next| {
                outline += usize::from(states[next] != State::Reached);
            });
        }
        area >= MIN_AREA
            && outline * outline <= MAX_RAGGEDNESS * area
            && deviation / (area as f32) < self.contrast / 3.5
    }
}
