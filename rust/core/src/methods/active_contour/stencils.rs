//! The 3 x 3 updates of the level set. They have no branches, so that a span is one vector.

use super::plane::{LANES, Lanes, Window};

/// How many pixels from the contour `phi` is a distance.
pub const REACH: usize = 4;
/// The value of `|phi|` beyond that, where nothing moves.
pub const BAND: f32 = REACH as f32;
/// Added to squared slopes, so that the curvature of a flat patch is finite.
const FLAT: f32 = 0.01;
/// The least distance, which keeps a sign from being lost in a zero.
const TINY: f32 = 1e-4;

#[inline(always)]
fn min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
fn max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
fn are_apart(a: f32, b: f32) -> bool {
    (a < 0.0) != (b < 0.0)
}

#[inline(always)]
fn with_side_of(phi: f32, distance: f32) -> f32 {
    if phi < 0.0 { -distance } else { distance }
}

#[inline(always)]
pub fn blur([above, row, below]: Window) -> Lanes {
    let mut blurred = [0.0; LANES];
    for (x, blurred) in blurred.iter_mut().enumerate() {
        let along = |row: &[f32; LANES + 2]| (row[x] + row[x + 2]) + 2.0 * row[x + 1];
        *blurred = ((along(above) + along(below)) + 2.0 * along(row)) / 16.0;
    }
    blurred
}

/// One semi-implicit step, stable at any smoothness.
///
/// The curvature is the sum of the unit normal's flow through a pixel's four sides. Taking the
/// pixel's own value at the new time makes the step a weighted mean of its neighbours.
#[inline(always)]
pub fn evolve([above, row, below]: Window, force: &Lanes, smoothness: f32) -> Lanes {
    let mut evolved = [0.0; LANES];
    for (x, evolved) in evolved.iter_mut().enumerate() {
        let (own, left, right, up, down) =
            (row[x + 1], row[x], row[x + 2], above[x + 1], below[x + 1]);
        let weight = |neighbour: f32, twice_along: f32, twice_along_neighbour: f32| {
            let (across, along) = (neighbour - own, 0.25 * (twice_along + twice_along_neighbour));
            smoothness / (FLAT + across * across + along * along).sqrt()
        };
        let to_left = weight(left, down - up, below[x] - above[x]);
        let to_right = weight(right, down - up, below[x + 2] - above[x + 2]);
        let to_up = weight(up, right - left, above[x + 2] - above[x]);
        let to_down = weight(down, right - left, below[x + 2] - below[x]);
        let pull = (to_left * left + to_right * right) + (to_up * up + to_down * down);
        let weights = (to_left + to_right) + (to_up + to_down);
        let delta = 1.0 - own * own / (BAND * BAND);
        let moved = (own + delta * (pull - force[x])) / (1.0 + delta * weights);
        *evolved = min(max(moved, -BAND), BAND);
    }
    evolved
}

/// The distance to the contour of the pixels next to it, from the local slope; else [`BAND`].
#[inline(always)]
pub fn seed_distances([above, row, below]: Window) -> Lanes {
    let mut seeded = [0.0; LANES];
    for (x, seeded) in seeded.iter_mut().enumerate() {
        let own = row[x + 1];
        let jump = |other: f32| if are_apart(own, other) { (other - own).abs() } else { 0.0 };
        let slope = |before: f32, after: f32| {
            let steepest = max(jump(before), jump(after));
            if steepest > 0.0 { steepest } else { 0.5 * (after - before) }
        };
        let (dx, dy) = (slope(row[x], row[x + 2]), slope(above[x + 1], below[x + 1]));
        let distance = max(own.abs() / (TINY * TINY + dx * dx + dy * dy).sqrt(), TINY);
        let is_seed = touches_contour([above, row, below], x);
        *seeded = with_side_of(own, if is_seed { distance } else { BAND });
    }
    seeded
}

/// Carries distances one pixel further out, by the upwind solution of `|grad phi| = 1`.
#[inline(always)]
pub fn spread_distances([above, row, below]: Window) -> Lanes {
    let mut spread = [0.0; LANES];
    for (x, spread) in spread.iter_mut().enumerate() {
        let own = row[x + 1];
        let a = min(row[x].abs(), row[x + 2].abs());
        let b = min(above[x + 1].abs(), below[x + 1].abs());
        let gap = min((a - b).abs(), 1.0);
        let distance = min(min(a, b) + 0.5 * (gap + (2.0 - gap * gap).sqrt()), BAND);
        let is_seed = touches_contour([above, row, below], x);
        *spread = if is_seed { own } else { with_side_of(own, distance) };
    }
    spread
}

#[inline(always)]
fn touches_contour([above, row, below]: Window, x: usize) -> bool {
    let own = row[x + 1];
    (are_apart(own, row[x]) | are_apart(own, row[x + 2]))
        | (are_apart(own, above[x + 1]) | are_apart(own, below[x + 1]))
}
