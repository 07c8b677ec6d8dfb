//! Intervening-contour affinities (Arbeláez et al. 2011, section 3.3), summed over basins.

use ndarray::ArrayView2;

use crate::partition::labels::count_labels;
use crate::{Context, Result, ensure};

const MAX_RADIUS: usize = 16;

/// Basins in one task. Each task has its own row of sums, as long as the matrix.
const MIN_TASK: usize = 256;

/// A matrix in compressed sparse row form.
#[derive(Default)]
pub struct SparseRows {
    pub values: Vec<f32>,
    pub columns: Vec<i32>,
    pub row_lengths: Vec<i32>,
}

/// The last pixel of a line from the centre.
struct Step {
    offset: isize,
    /// The index of the step before it on that line.
    previous: usize,
    /// A diagonal step passes between two pixels, and is blocked if both are. Otherwise these
    /// are its own two ends.
    between: [isize; 2],
}

/// Half of `P'WP` off the diagonal of `W`, where `P` maps pixels to basins: add the transpose.
///
/// `W` links two pixels up to `radius` apart by the least `openness` on the line between them,
/// ends included. Only pairs that start on a grid of the given `spacing` are visited, each
/// counting for `spacing^2`. With a spacing of 1 and one basin a pixel, this is half of `W`.
pub fn affinity(
    openness: ArrayView2<f32>,
    basins: ArrayView2<i32>,
    radius: usize,
    spacing: usize,
    context: &Context,
) -> Result<SparseRows> {
    let n_basins = count_labels(basins)?;
    ensure!(openness.dim() == basins.dim(), "basins must have the contours' shape");
    ensure!((1..=MAX_RADIUS).contains(&radius), "the radius must be 1 to {MAX_RADIUS}");
    ensure!((1..=radius).contains(&spacing), "the spacing must be 1 to the radius");
    let (height, width) = basins.dim();
    // Lines run down or sideways. Those that leave the image end in basin 0, which is dropped.
    let stride = width + 2 * radius;
    let mut pixels = vec![(0.0, 0); (height + radius) * stride];
    let rows = pixels.chunks_mut(stride).zip(openness.outer_iter().zip(basins.outer_iter()));
    for (row, (openness, basins)) in rows {
        let padded = ndarray::aview_mut1(&mut row[radius..][..width]);
        ndarray::azip!((pixel in padded, &open in openness, &b in basins) *pixel = (open, b as u32));
    }
    let mut starts = vec![Vec::new(); n_basins + 1];
    for y in (0..height).step_by(spacing) {
        for at in (y * stride + radius..).take(width).step_by(spacing) {
            starts[pixels[at].1 as usize].push(at);
        }
    }
    let steps = half_disc_lines(radius as isize, stride as isize);
    let task = MIN_TASK.max(n_basins / 64);
    let parts = context.try_map(starts[1..].chunks(task), |basins| {
        let mut rows = SparseRows::default();
        let mut sums = vec![0.0_f32; n_basins + 1];
        let (mut reached, mut along) = (Vec::new(), vec![0.0; steps.len()]);
        for starts in basins {
            for &start in starts {
                context.check()?;
                let pixel = |offset| pixels[start.wrapping_add_signed(offset)];
                along[0] = pixel(0).0;
                for (index, step) in steps.iter().enumerate().skip(1) {
                    let (open, basin) = pixel(step.offset);
                    let gap = pixel(step.between[0]).0.max(pixel(step.between[1]).0);
                    along[index] = along[step.previous].min(open).min(gap);
                    if sums[basin as usize] == 0.0 && along[index] > 0.0 {
                        reached.push(basin as i32);
                    }
                    sums[basin as usize] += along[index];
                }
            }
            reached.retain(|&basin| basin > 0);
            reached.sort_unstable();
            rows.row_lengths.push(reached.len() as i32);
            for basin in reached.drain(..) {
                rows.columns.push(basin - 1);
                rows.values.push(std::mem::take(&mut sums[basin as usize]) * spacing.pow(2) as f32);
            }
        }
        Ok(rows)
    });
    let mut matrix = SparseRows::default();
    for part in parts? {
        matrix.values.extend(part.values);
        matrix.columns.extend(part.columns);
        matrix.row_lengths.extend(part.row_lengths);
    }
    Ok(matrix)
}

/// The centre, then each pixel after it in scan order, nearest first. Lines share their starts.
fn half_disc_lines(radius: isize, stride: isize) -> Vec<Step> {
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
            offset: y * stride + x,
            previous: ends.iter().position(|&end| end == before).expect("it is in the half disc"),
            between: [before.0 * stride + x, y * stride + before.1],
        }
    };
    ends.iter().map(step).collect()
}
