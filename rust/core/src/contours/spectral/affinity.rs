//! Intervening-contour affinities (Arbeláez et al. 2011, section 3.3), summed over basins.

use std::ops::Range;

use fearless_simd::dispatch;
use ndarray::ArrayView2;

use super::sparse::{Entry, Groups, SparseRows};
use crate::base::grid::{ensure_indexable, row_major};
use crate::base::strips::ranges;
use crate::image::filters::STRIP;
use crate::image::pointwise::{exp, sigmoid};
use crate::partition::labels::areas;
use crate::{Context, Result, ensure};

const RADIUS: usize = 5;
/// The centre, and one of each two opposite pixels within the radius.
const N_STEPS: usize = 41;

/// Basins in one task. Each task has its own row of sums, as long as the matrix.
const MIN_TASK: usize = 64;

/// How the strongest contour between two pixels sets their link.
#[derive(Clone, Copy)]
pub enum Curve {
    /// As behind Berkeley's published results.
    Logistic,
    /// As in the paper.
    Exponential,
}

impl Curve {
    #[inline(always)]
    fn link(self, contour: f32) -> f32 {
        let barrier = match self {
            Self::Logistic => sigmoid(contour * (1.3113 / 0.3130) - 1.8682),
            Self::Exponential => contour,
        };
        exp(-10.0 * barrier)
    }
}

#[derive(Clone, Copy, Default)]
struct Pixel {
    /// The bits of the link that its contour allows. They order as the numbers do, and faster.
    link: u32,
    basin: u32,
}

/// The last pixel of a line from the centre. Offsets are from [`RADIUS`] pixels left of that.
struct Step {
    offset: usize,
    /// The index of the step before it on that line.
    previous: usize,
    /// A diagonal step passes between two pixels, and is blocked if both are. Otherwise these
    /// are its own two ends.
    between: [usize; 2],
}

/// `P'WP`, where `P` maps pixels to basins. With one basin a pixel, that is `W`.
///
/// `W` links a pixel to itself by 1, and to those up to 5 away by the `curve` of the strongest
/// contour on the line between them, ends included. Only pairs that start on a grid of the given
/// `spacing` are visited, each counting for `spacing^2`.
pub fn affinity(
    contours: ArrayView2<f32>,
    basins: ArrayView2<i32>,
    curve: Curve,
    spacing: usize,
    context: &Context,
) -> Result<SparseRows> {
    ensure_indexable("basins", basins.shape())?;
    ensure!(contours.dim() == basins.dim(), "basins must have the contours' shape");
    ensure!((1..=RADIUS).contains(&spacing), "the spacing must be 1 to {RADIUS}");
    let (areas, (height, width)) = (areas(basins, context)?, basins.dim());
    // Lines run down or sideways. Those that leave the image end in basin 0, which is dropped.
    let stride = width + 2 * RADIUS;
    let mut pixels = context.filled((height + RADIUS) * stride, Pixel::default());
    let (contours, basins) = (row_major(contours), row_major(basins));
    let strips = pixels[..height * stride].chunks_mut(STRIP * stride).enumerate();
    context.for_each(strips, |(strip, rows)| {
        for (y, row) in (strip * STRIP..).zip(rows.chunks_mut(stride)) {
            let sources = contours[y * width..][..width].iter().zip(&basins[y * width..]);
            dispatch!(context.level, _ => for (pixel, (&contour, &basin)) in row[RADIUS..].iter_mut().zip(sources) {
                *pixel = Pixel { link: curve.link(contour).to_bits(), basin: basin as u32 };
            });
        }
    })?;
    let grid = (0..height).step_by(spacing).flat_map(|y| {
        let row = basins[y * width..][..width].iter().zip(y * stride..);
        row.step_by(spacing).map(|(&basin, start)| (basin as usize, start))
    });
    let (starts, steps) = (Groups::new(areas.len() + 1, grid), half_disc_lines(stride));
    let tasks = ranges(areas.len(), MIN_TASK.max(areas.len() / 64));
    let links =
        context.try_map(tasks, |rows| sum_links(rows, &starts, &steps, &pixels, context))?;

    let gain = spacing.pow(2) as f32;
    let both_ways = links.iter().flatten().flat_map(|&(row, (column, link))| {
        [(row, (column, gain * link)), (column as usize, (row as u32, gain * link))]
    });
    let diagonal = areas.iter().enumerate().map(|(row, &area)| (row, (row as u32, area as f32)));
    SparseRows::from_entries(areas.len(), both_ways.chain(diagonal), context)
}

/// Sums the links that start in each of some basins, by the basin in which they end.
fn sum_links(
    rows: Range<usize>,
    starts: &Groups<usize>,
    steps: &[Step],
    pixels: &[Pixel],
    context: &Context,
) -> Result<Vec<(usize, Entry)>> {
    // Steps take turns among several sums, so that one addition need not wait for the last.
    const TURNS: usize = 4;
    let steps: &[Step; N_STEPS] = steps.try_into().expect("the half disc has so many pixels");
    let (mut sums, mut is_reached) = (vec![[0.0; TURNS]; starts.len()], vec![false; starts.len()]);
    let (mut entries, mut reached) = (Vec::new(), Vec::new());
    let mut along = [0; N_STEPS.next_power_of_two()];
    for row in rows {
        context.check()?;
        for &start in starts.get(row + 1) {
            let near = &pixels[start..];
            along[0] = near[steps[0].offset].link;
            for (index, step) in steps.iter().enumerate().skip(1) {
                let (end, [one, other]) = (near[step.offset], step.between);
                let gap = near[one].link.max(near[other].link);
                along[index] = along[step.previous % along.len()].min(end.link.min(gap));
                sums[end.basin as usize][index % TURNS] += f32::from_bits(along[index]);
                if !is_reached[end.basin as usize] {
                    is_reached[end.basin as usize] = true;
                    reached.push(end.basin);
                }
            }
        }
        for basin in reached.drain(..).filter(|&basin| basin > 0) {
            is_reached[basin as usize] = false;
            entries
                .push((row, (basin - 1, std::mem::take(&mut sums[basin as usize]).iter().sum())));
        }
    }
    Ok(entries)
}

/// The centre, then each pixel after it in scan order, nearest first. Lines share their starts.
fn half_disc_lines(stride: usize) -> Vec<Step> {
    let radius = RADIUS as isize;
    let offset = |y: isize, x: isize| y as usize * stride + (x + radius) as usize;
    let mut ends: Vec<_> = (0..=radius)
        .flat_map(|y| (-radius..=radius).map(move |x| (y, x)))
        .filter(|&(y, x)| (y, x) >= (0, 0) && y * y + x * x <= radius * radius)
        .collect();
    ends.sort_by_key(|&(y, x)| y * y + x * x);
    let step = |&(y, x): &(isize, isize)| {
        let length = y.max(x.abs()).max(1) as f32;
        let back = |end: isize| (end as f32 * (length - 1.0) / length).round() as isize;
        let before = (back(y), back(x));
        Step {
            offset: offset(y, x),
            previous: ends.iter().position(|&end| end == before).expect("it is in the half disc"),
            between: [offset(before.0, x), offset(y, before.1)],
        }
    };
    ends.iter().map(step).collect()
}
