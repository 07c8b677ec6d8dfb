//! The convex hull of a region, and its size.
//!
//! The hull encloses the middles of the pixels' sides, which follow a slanted outline more closely
//! than their corners do.

use crate::{Context, Result, ensure};

/// A row and a column.
pub type Point = [i64; 2];

/// The dot products of a step down with itself, with a step across, and of that with itself.
pub type Metric = [f64; 3];

const PIXELS: Metric = [1.0, 0.0, 1.0];

/// So that products of doubled positions fit.
const MAX_POSITION: i64 = 1 << 29;

#[derive(Debug, PartialEq)]
pub struct HullSizes {
    /// The pixels whose centres lie in the hull or on it.
    pub area: i64,
    /// The least and the greatest distance between parallel tangents, in pixels.
    pub ferets: [f64; 2],
    /// The same by the region's metric.
    pub physical_ferets: [f64; 2],
}

/// Measures the hull of each region, given `(region, row, column)` pixels in order of region.
pub fn hull_sizes(
    pixels: &[[i64; 3]],
    metrics: &[Metric],
    context: &Context,
) -> Result<Vec<HullSizes>> {
    let regions = pixels.chunk_by(|a, b| a[0] == b[0]);
    ensure!(regions.clone().count() == metrics.len(), "each region needs one metric");
    let is_placed = |pixel: &[i64; 3]| pixel[1..].iter().all(|at| (0..MAX_POSITION).contains(at));
    ensure!(pixels.iter().all(is_placed), "rows and columns must lie between 0 and 2^29");
    let mut sides = Vec::new();
    let sizes = regions.zip(metrics).map(|(region, &metric)| {
        context.check()?;
        sides.clear();
        for [y, x] in region.iter().map(|&[_, row, column]| [2 * row, 2 * column]) {
            sides.extend([[y - 1, x], [y, x - 1], [y, x + 1], [y + 1, x]]);
        }
        sides.sort_unstable();
        let hull = convex_hull(&sides);
        Ok(HullSizes {
            area: count_centres(&hull),
            ferets: ferets(&hull, PIXELS),
            physical_ferets: ferets(&hull, metric),
        })
    });
    sizes.collect()
}

/// Twice the signed area of a triangle.
fn turn(a: Point, b: Point, c: Point) -> i64 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}

/// The corners of the hull of sorted points: down the left, then up the right (Andrew 1979).
pub fn convex_hull(sorted: &[Point]) -> Vec<Point> {
    fn chain<'a>(points: impl Iterator<Item = &'a Point>, hull: &mut Vec<Point>) {
        let start = hull.len();
        for &point in points {
            while matches!(hull[start..], [.., a, b] if turn(a, b, point) <= 0) {
                hull.pop();
            }
            hull.push(point);
        }
        hull.pop();
    }
    let mut hull = Vec::new();
    chain(sorted.iter(), &mut hull);
    chain(sorted.iter().rev(), &mut hull);
    hull
}

fn edges(hull: &[Point]) -> impl Iterator<Item = (Point, Point)> {
    hull.iter().copied().zip(hull.iter().copied().cycle().skip(1))
}

/// The points with two even coordinates in a hull whose top and bottom are odd.
fn count_centres(hull: &[Point]) -> i64 {
    // A row holds its last column, less its first, plus one. Each edge gives one of these terms.
    let terms = edges(hull).flat_map(|(a, b)| {
        let (down, across) = (b[0] - a[0], b[1] - a[1]);
        let rows = (a[0].min(b[0]) + 1) / 2..(a[0].max(b[0]) + 1) / 2;
        rows.map(move |row| {
            let crossing = a[1] * down + (2 * row - a[0]) * across;
            (-crossing).div_euclid(2 * down.abs()) + i64::from(down > 0)
        })
    });
    terms.sum()
}

/// Rotating calipers, over a hull in half pixels.
fn ferets(hull: &[Point], [down, mixed, across]: Metric) -> [f64; 2] {
    let squared_distance = |a: Point, b: Point| {
        let [y, x] = [0, 1].map(|axis| (b[axis] - a[axis]) as f64);
        down * y * y + 2.0 * mixed * y * x + across * x * x
    };
    let corner = |index: usize| hull[index % hull.len()];
    let (mut least, mut greatest, mut far) = (f64::INFINITY, 0.0_f64, 1);
    for (a, b) in edges(hull) {
        while turn(a, b, corner(far + 1)) > turn(a, b, corner(far)) {
            far += 1;
        }
        least = least.min((turn(a, b, corner(far)) as f64).powi(2) / squared_distance(a, b));
        for (near, far) in [(a, far), (b, far), (b, far + 1)] {
            greatest = greatest.max(squared_distance(near, corner(far)));
        }
    }
    [least * (down * across - mixed * mixed), greatest].map(|square| square.sqrt() / 2.0)
}
