//! The choice of matched fragments that agree with one another about figure and ground.

use fearless_simd::dispatch;
use ndarray::{ArrayView2, ArrayView3};

use super::SIDE;
use crate::base::grid::row_major;
use crate::{Context, Result, ensure};

/// Overlaps below this many pixels are too small to show agreement.
const SMALL_OVERLAP: usize = SIDE * SIDE / 10;
const MAX_PLACEMENTS: usize = 4096;
const MAX_ROUNDS: usize = 50;

/// A fragment's mask where it matched.
pub struct Placement {
    /// The row and column of its first pixel.
    corner: [i32; 2],
    /// Bit `x` of row `y` is set on the figure.
    rows: [u32; SIDE],
}

impl Placement {
    /// Packs `(K, SIDE, SIDE)` masks with their `(K, 2)` corners.
    pub fn from_arrays(masks: ArrayView3<bool>, corners: ArrayView2<i32>) -> Result<Vec<Self>> {
        let count = corners.nrows();
        ensure!(count <= MAX_PLACEMENTS, "a cover takes at most {MAX_PLACEMENTS} fragments");
        ensure!(
            masks.dim() == (count, SIDE, SIDE) && corners.ncols() == 2,
            "each fragment needs a corner and a mask of {SIDE} x {SIDE}"
        );
        let masks = row_major(masks);
        let pack = |row: &[bool; SIDE]| (0..SIDE).map(|x| u32::from(row[x]) << x).sum();
        let place = |(index, rows): (usize, &[[bool; SIDE]])| Self {
            corner: [corners[[index, 0]], corners[[index, 1]]],
            rows: std::array::from_fn(|y| pack(&rows[y])),
        };
        Ok(masks.as_chunks().0.chunks(SIDE).enumerate().map(place).collect())
    }
}

/// The share of their overlap on which two masks agree; `None` if it is too small to tell.
#[inline(always)]
fn consistency(a: &Placement, b: &Placement) -> Option<f32> {
    let (left, right) = if a.corner[1] <= b.corner[1] { (a, b) } else { (b, a) };
    let apart = |axis: usize| a.corner[axis].abs_diff(b.corner[axis]) as usize;
    let (dy, dx) = (apart(0), apart(1));
    let overlap = SIDE.saturating_sub(dy) * SIDE.saturating_sub(dx);
    if overlap < SMALL_OVERLAP {
        return None;
    }
    let (skip_left, skip_right) = if left.corner[0] <= right.corner[0] { (dy, 0) } else { (0, dy) };
    let differing: u32 = (left.rows[skip_left..].iter().zip(&right.rows[skip_right..]))
        .map(|(left, right)| (((left >> dx) ^ right) << dx).count_ones())
        .sum();
    Some(1.0 - differing as f32 / overlap as f32)
}

/// Chooses placements so that no single one added or removed would raise the score
///
/// `sum_i g_i + coupling * sum_ij (c_ij - neutral) * (g_i + g_j)`,
///
/// where `g` are the `merits` and `c` is the consistency of each overlapping pair chosen.
pub fn choose_cover(
    placements: &[Placement],
    merits: &[f32],
    neutral: f32,
    coupling: f32,
    context: &Context,
) -> Result<Vec<bool>> {
    let count = placements.len();
    ensure!(merits.len() == count, "each fragment needs a merit");
    let mut pairs = vec![vec![]; count];
    for a in 0..count {
        context.check()?;
        dispatch!(context.level, _ => for b in 0..a {
            if let Some(agreement) = consistency(&placements[a], &placements[b]) {
                let term = coupling * (agreement - neutral) * (merits[a] + merits[b]);
                pairs[a].push((b as u32, term));
                pairs[b].push((a as u32, term));
            }
        });
    }
    // Starting from all of them lets the majority, not the first comer, say what is consistent.
    let mut chosen = vec![true; count];
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by(|&a, &b| merits[a].total_cmp(&merits[b]));
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        for &a in &order {
            let terms =
                pairs[a].iter().map(|&(b, term)| if chosen[b as usize] { term } else { 0.0 });
            let pays = merits[a] + terms.sum::<f32>() > 0.0;
            changed |= std::mem::replace(&mut chosen[a], pays) != pays;
        }
        if !changed {
            break;
        }
    }
    Ok(chosen)
}
