//! Plain objects that are too small to survive a reduction of the image.
//!
//! The image is averaged over square cells. A cell that stands out from most of a ring around it
//! is a seed, and the pixels of its colour that it reaches are a speck, unless they reach the ring.

use fearless_simd::dispatch;
use ndarray::ArrayView3;

use crate::base::grid::for_each_neighbour;
use crate::image::blocks::Bands;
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
    let image = Bands::new(planes)?;
    let mut levels: Vec<Bands> = vec![];
    while FIRST_CELL << levels.len() <= max_cell.min(image.height / 2).min(image.width / 2) {
        let (finer, side) = levels.last().map_or((&image, FIRST_CELL), |finer| (finer, 2));
        levels.push(finer.means([side; 2], [finer.height / side, finer.width / side], context)?);
    }
    let (image, levels) = (Planes::of(&image), Vec::from_iter(levels.iter().map(Planes::of)));
    let rows = (0..)
        .zip(&levels)
        .flat_map(|(level, cells)| (0..cells.height).map(move |y| (cells, FIRST_CELL << level, y)));
    let grown = context.map(rows, |(cells, side, y)| {
        let contrasts = dispatch!(context.level, _ => ring_contrasts(cells, y));
        let clear = contrasts.into_iter().enumerate().filter(|(_, contrast)| contrast.is_finite());
        let specks = clear.filter_map(|(x, contrast)| {
            let color = cells.bands.iter().map(|band| band[y * cells.width + x]).collect();
            Seed { corner: [y * side, x * side], side, color, contrast }.grow(&image)
        });
        Vec::from_iter(specks)
    })?;
    let mut specks: Vec<_> = grown.into_iter().flatten().collect();
    specks.sort_by(|a, b| b.contrast.total_cmp(&a.contrast));
    let mut taken = context.filled((image.height * image.width).div_ceil(64), 0_u64);
    specks.retain(|Speck { pixels, .. }| {
        let is_free = pixels.iter().all(|pixel| taken[pixel / 64] >> (pixel % 64) & 1 == 0);
        if is_free {
            pixels.iter().for_each(|pixel| taken[pixel / 64] |= 1 << (pixel % 64));
        }
        is_free
    });
    Ok(specks)
}

struct Planes<'a> {
    bands: Vec<&'a [f32]>,
    height: usize,
    width: usize,
}

impl<'a> Planes<'a> {
    fn of(bands: &'a Bands) -> Self {
        Self { bands: bands.planes().collect(), height: bands.height, width: bands.width }
    }

    fn distance(&self, pixel: usize, color: &[f32]) -> f32 {
        let gaps = self.bands.iter().zip(color).map(|(band, value)| (band[pixel] - value).abs());
        gaps.fold(0.0, f32::max)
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

struct Seed {
    corner: [usize; 2],
    side: usize,
    color: Vec<f32>,
    contrast: f32,
}

impl Seed {
    /// Floods the pixels that are nearer to the seed's colour than to its surroundings'.
    fn grow(&self, image: &Planes) -> Option<Speck> {
        // The flood must stay in the square that the ring closes.
        let (shape, reach, size) =
            ([image.height, image.width], REACH * self.side, (2 * REACH + 1) * self.side);
        let [top, left] = self.corner;
        let place = |pixel: usize| {
            let y = (pixel / image.width + reach).checked_sub(top).filter(|&y| y < size)?;
            let x = (pixel % image.width + reach).checked_sub(left).filter(|&x| x < size)?;
            Some(y * size + x)
        };
        let is_alike = |pixel| image.distance(pixel, &self.color) < self.contrast / 2.0;
        let centre = (top + self.side / 2) * image.width + left + self.side / 2;
        if !is_alike(centre) {
            return None;
        }
        let (mut pixels, mut waiting) = (vec![centre], vec![centre]);
        let (mut is_reached, mut is_enclosed, mut outline) = (vec![false; size * size], true, 0);
        is_reached[place(centre)?] = true;
        while is_enclosed && let Some(pixel) = waiting.pop() {
            for_each_neighbour(shape, pixel, |next| match place(next) {
                Some(place) if is_reached[place] => {}
                _ if !is_alike(next) => outline += 1,
                None => is_enclosed = false,
                Some(place) => {
                    is_reached[place] = true;
                    pixels.push(next);
                    waiting.push(next);
                }
            });
        }
        (is_enclosed && self.is_plain(&pixels, outline, image))
            .then_some(Speck { pixels, contrast: self.contrast })
    }

    /// Whether the flooded `pixels` look like one thing, and not like a patch of texture or shade.
    fn is_plain(&self, pixels: &[usize], outline: usize, image: &Planes) -> bool {
        let deviations = pixels.iter().map(|&pixel| image.distance(pixel, &self.color));
        pixels.len() >= MIN_AREA
            && outline * outline <= MAX_RAGGEDNESS * pixels.len()
            && deviations.sum::<f32>() / (pixels.len() as f32) < self.contrast / 3.5
    }
}
