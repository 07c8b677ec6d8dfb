//! The direction of watershed arcs, from straight pieces (Arbeláez et al. 2011, section 4.1).

use std::f32::consts::PI;

use crate::partition::cracks::Cracks;
use crate::{Context, Result};

/// A piece is straight unless a point lies both this many pixels from its chord...
const MAX_DEVIATION: f32 = 2.0;
/// ...and this share of the chord's length.
const MAX_RELATIVE_DEVIATION: f32 = 0.05;

/// Steps between pixel corners, as `(row, column)`: down, right, up, left.
const STEPS: [[i32; 2]; 4] = [[1, 0], [0, 1], [-1, 0], [0, -1]];
const IS_JUNCTION: u8 = 1 << 4;

/// For each crack, the angle `t` in `[0, pi]` of its piece, which runs along `(cos t, sin t)`.
///
/// An arc is a chain of cracks between two junctions, or a closed loop.
pub fn crack_angles(all: &Cracks, context: &Context) -> Result<Vec<f32>> {
    let mut lattice = Lattice::new(all);
    let mut angles = vec![0.0; all.cracks.len()];
    let (mut points, mut cracks, mut pieces) = (Vec::new(), Vec::new(), Vec::new());
    let junctions = (0..lattice.exits.len()).filter(|&at| lattice.exits[at] & IS_JUNCTION != 0);
    let junctions: Vec<_> = junctions.collect();
    // What the junctions leave over are loops, which may start anywhere.
    for start in junctions.into_iter().chain(0..lattice.exits.len()) {
        while lattice.exits[start] & !IS_JUNCTION != 0 {
            context.check()?;
            lattice.follow(start, &mut points, &mut cracks);
            pieces.push((0, cracks.len()));
            while let Some((first, last)) = pieces.pop() {
                if let Some(bend) = sharpest_bend(&points[first..=last]) {
                    pieces.extend([(first, first + bend), (first + bend, last)]);
                } else {
                    let [down, right] = difference(points[last], points[first]);
                    let angle = right.atan2(down);
                    let angle = if angle < 0.0 { angle + PI } else { angle };
                    cracks[first..last].iter().for_each(|&crack| angles[crack as usize] = angle);
                }
            }
        }
    }
    Ok(angles)
}

fn difference(a: [i32; 2], b: [i32; 2]) -> [f32; 2] {
    [(a[0] - b[0]) as f32, (a[1] - b[1]) as f32]
}

/// The point farthest from the chord, unless the piece is straight. A loop never is.
fn sharpest_bend(points: &[[i32; 2]]) -> Option<usize> {
    if points.len() <= 4 {
        return None;
    }
    let chord = difference(points[points.len() - 1], points[0]);
    let squared_length = chord[0] * chord[0] + chord[1] * chord[1];
    let squared_distance = |point: [i32; 2]| {
        let [y, x] = difference(point, points[0]);
        let along = ((y * chord[0] + x * chord[1]) / squared_length.max(1.0)).clamp(0.0, 1.0);
        (y - along * chord[0]).powi(2) + (x - along * chord[1]).powi(2)
    };
    let distances = points.iter().map(|&point| squared_distance(point)).enumerate();
    let (bend, farthest) = distances.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let allowed = MAX_DEVIATION.powi(2).max(MAX_RELATIVE_DEVIATION.powi(2) * squared_length);
    (farthest > allowed || squared_length == 0.0).then_some(bend)
}

/// The corners of the pixels, linked by cracks.
struct Lattice {
    stride: usize,
    /// A bit for each step that a crack not yet followed allows, and [`IS_JUNCTION`].
    exits: Vec<u8>,
    /// The cracks that run down and right from each corner.
    cracks: Vec<[u32; 2]>,
}

impl Lattice {
    fn new(all: &Cracks) -> Self {
        let (height, width) = all.shape;
        let stride = width + 1;
        let mut exits = vec![0_u8; (height + 1) * stride];
        let mut cracks = vec![[0; 2]; exits.len()];
        for (index, crack) in (0..).zip(&all.cracks) {
            // Both kinds of crack start at the top left corner of their second pixel.
            let [first, second] = crack.pixels;
            let corner = (second + second / width as u32) as usize;
            let step = usize::from((second - first) as usize == width);
            cracks[corner][step] = index;
            exits[corner] |= 1 << step;
            exits[corner + [stride, 1][step]] |= 4 << step;
        }
        for exits in &mut exits {
            let count = exits.count_ones();
            *exits |= if count == 0 || count == 2 { 0 } else { IS_JUNCTION };
        }
        Self { stride, exits, cracks }
    }

    /// Removes one arc that leaves `start`, and lists its corners and cracks.
    fn follow(&mut self, start: usize, points: &mut Vec<[i32; 2]>, cracks: &mut Vec<u32>) {
        let (mut corner, mut point) = (start, [0, 0]);
        points.clear();
        cracks.clear();
        points.push(point);
        loop {
            let step = self.exits[corner].trailing_zeros() as usize % 4;
            let [down, right] = STEPS[step];
            let next =
                corner.wrapping_add_signed(down as isize * self.stride as isize + right as isize);
            self.exits[corner] &= !(1 << step);
            self.exits[next] &= !(1 << (step ^ 2));
            cracks.push(self.cracks[corner.min(next)][step % 2]);
            (corner, point) = (next, [point[0] + down, point[1] + right]);
            points.push(point);
            if self.exits[corner] == 0 || self.exits[corner] & IS_JUNCTION != 0 {
                return;
            }
        }
    }
}
