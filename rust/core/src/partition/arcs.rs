//! The direction of watershed arcs, from straight pieces (Arbeláez et al. 2011, section 4.1).

use std::f32::consts::PI;
use std::hint::select_unpredictable;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ndarray::{ArrayView2, ArrayView3};

use crate::base::grid::row_major;
use crate::base::strips::ranges;
use crate::partition::cracks::{Crack, Cracks};
use crate::{Context, Result, ensure};

/// A piece is straight unless a point lies both this many pixels from its chord...
const MAX_DEVIATION: f32 = 2.0;
/// ...and this share of the chord's length.
const MAX_RELATIVE_DEVIATION: f32 = 0.05;

/// Steps between pixel corners, as `(row, column)`: down, right, up, left.
const STEPS: [[i32; 2]; 4] = [[1, 0], [0, 1], [-1, 0], [0, -1]];
const DOWN: usize = 0;
const IS_JUNCTION: u8 = 1 << 4;
/// No crack's index, and no direction's bits.
const UNSET: u32 = u32::MAX;

/// For each crack, the angle `t` in `[0, pi]` of its piece, which runs along `(cos t, sin t)`.
pub fn crack_angles(all: &Cracks, context: &Context) -> Result<Vec<f32>> {
    let angle = |[down, right]: [f32; 2]| {
        let angle = right.atan2(down);
        if angle < 0.0 { angle + PI } else { angle }
    };
    by_piece(all, angle, context)
}

/// For each crack, the `strength` of its stronger pixel, discounted where it cuts across the flank
/// of a ridge. The planes of the `tensor` are `c cos 2t`, `c sin 2t` and `e`: the slopes have the
/// energy `e`, of which `c` lies across the angle `t`.
pub fn along_ridges(
    all: &Cracks,
    strength: ArrayView2<f32>,
    tensor: [ArrayView2<f32>; 3],
    context: &Context,
) -> Result<Vec<f32>> {
    let fits = strength.dim() == all.shape && tensor.iter().all(|plane| plane.dim() == all.shape);
    ensure!(fits, "the strength and its tensor must be planes over the basins");
    let (strength, [cosines, sines, energies]) = (row_major(strength), tensor.map(row_major));
    let mut values = by_piece(all, |[down, right]| (right / down).clamp(-1e9, 1e9), context)?;
    let step = context.task_size(values.len());
    context.for_each(
        values.chunks_mut(step).zip(all.cracks.chunks(step)),
        |(values, cracks)| {
            for (value, crack) in values.iter_mut().zip(cracks) {
                let (tangent, crest) =
                    (*value, stronger(&strength, crack.pixels.map(|at| at as usize)));
                let along =
                    cosines[crest] * (1.0 - tangent * tangent) + sines[crest] * 2.0 * tangent;
                let whole = (energies[crest] + 1e-6) * (1.0 + tangent * tangent);
                // 1 across a clean ridge; 0 along it, or where slopes have no one direction.
                let crossing = (-along / whole).clamp(0.0, 1.0);
                *value = strength[crest] * (1.0 - crossing * crossing);
            }
        },
    )?;
    Ok(values)
}

fn stronger(values: &[f32], [first, second]: [usize; 2]) -> usize {
    select_unpredictable(values[first] >= values[second], first, second)
}

/// For each crack, a function of its piece's chord, as `[down, right]`.
///
/// An arc is a chain of cracks between two junctions, or a closed loop.
fn by_piece(
    all: &Cracks,
    direction: impl Fn([f32; 2]) -> f32 + Sync,
    context: &Context,
) -> Result<Vec<f32>> {
    let lattice = Lattice::new(all, context)?;
    let marks = context.tabulate(all.cracks.len(), |_| AtomicU32::new(UNSET));
    let corners = ranges(lattice.exits.len(), context.task_size(lattice.exits.len()));
    context.for_each(corners, |corners| {
        let mut arc = Arc::default();
        for start in corners.filter(|&corner| lattice.exits[corner] & IS_JUNCTION != 0) {
            for step in (0..4).filter(|step| lattice.exits[start] >> step & 1 != 0) {
                // Either end may find the arc first, but only the earlier one measures it.
                let is_new = marks[lattice.step(start, step).1 as usize].load(Relaxed) == UNSET;
                if is_new && (start, step) < lattice.follow(start, step, &mut arc) {
                    arc.mark(&marks, &direction);
                }
            }
        }
    })?;
    // What the junctions leave over are loops. Each starts at its first corner, going down.
    let is_unset = |&crack: &usize| marks[crack].load(Relaxed) == UNSET;
    let cracks = ranges(marks.len(), context.task_size(marks.len()));
    let unset = context.map(cracks, |cracks| Vec::from_iter(cracks.filter(is_unset)))?;
    let mut arc = Arc::default();
    for crack in unset.into_iter().flatten().filter(is_unset) {
        context.check()?;
        if let (start, DOWN) = Lattice::place(&all.cracks[crack], all.shape.1) {
            lattice.follow(start, DOWN, &mut arc);
            arc.mark(&marks, &direction);
        }
    }
    Ok(marks.into_iter().map(|bits| f32::from_bits(bits.into_inner())).collect())
}

/// For each crack, the flat index of `(K, H, W)` oriented strengths at which it reads them: in
/// the plane nearest to its angle, on the stronger of its two pixels.
pub fn crests(all: &Cracks, oriented: ArrayView3<f32>, context: &Context) -> Result<Vec<i64>> {
    let (count, height, width) = oriented.dim();
    ensure!(count > 0 && (height, width) == all.shape, "strengths must be planes over the basins");
    let (values, angles) = (row_major(oriented), crack_angles(all, context)?);
    Ok(context.tabulate(angles.len(), |crack| {
        let nearest = (angles[crack] * (count as f32 / PI) + 0.5) as usize;
        let start = if nearest < count { nearest * height * width } else { 0 };
        stronger(&values, all.cracks[crack].pixels.map(|pixel| start + pixel as usize)) as i64
    }))
}

#[derive(Default)]
struct Arc {
    points: Vec<[i32; 2]>,
    cracks: Vec<u32>,
    /// The ends of the pieces that are still to be tried.
    pieces: Vec<(usize, usize)>,
}

impl Arc {
    fn mark(&mut self, marks: &[AtomicU32], direction: impl Fn([f32; 2]) -> f32) {
        self.pieces.push((0, self.cracks.len()));
        while let Some((first, last)) = self.pieces.pop() {
            if let Some(bend) = sharpest_bend(&self.points[first..=last]) {
                self.pieces.extend([(first, first + bend), (first + bend, last)]);
            } else {
                let mark = direction(difference(self.points[last], self.points[first]));
                for &crack in &self.cracks[first..last] {
                    marks[crack as usize].store(mark.to_bits(), Relaxed);
                }
            }
        }
    }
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
    /// A bit for each step that a crack allows, and [`IS_JUNCTION`].
    exits: Vec<u8>,
    /// The cracks that run down and right from each corner, or [`UNSET`].
    cracks: Vec<[AtomicU32; 2]>,
}

impl Lattice {
    fn new(all: &Cracks, context: &Context) -> Result<Self> {
        let (height, width) = all.shape;
        let (stride, step) = (width + 1, context.task_size(all.cracks.len()));
        let cracks = context.tabulate((height + 1) * stride, |_| [UNSET; 2].map(AtomicU32::new));
        context.for_each((0..).step_by(step).zip(all.cracks.chunks(step)), |(first, some)| {
            for (index, crack) in (first..).zip(some) {
                let (corner, step) = Self::place(crack, width);
                cracks[corner][step].store(index, Relaxed);
            }
        })?;
        let leaves = |corner: usize, step: usize| {
            u8::from(cracks.get(corner).is_some_and(|both| both[step].load(Relaxed) != UNSET))
        };
        let exits = context.tabulate(cracks.len(), |corner| {
            let (above, before) = (corner.wrapping_sub(stride), corner.wrapping_sub(1));
            let ways = [leaves(corner, 0), leaves(corner, 1), leaves(above, 0), leaves(before, 1)];
            let count: u8 = ways.iter().sum();
            let exits = ways[0] | ways[1] << 1 | ways[2] << 2 | ways[3] << 3;
            exits | (IS_JUNCTION * u8::from(count & !2 != 0))
        });
        Ok(Self { stride, exits, cracks })
    }

    /// The corner and the step of a crack. Both kinds start at the top left of their second pixel.
    fn place(crack: &Crack, width: usize) -> (usize, usize) {
        let [first, second] = crack.pixels;
        ((second + second / width as u32) as usize, usize::from((second - first) as usize == width))
    }

    /// The corner that a step leads to, and the crack along which it runs.
    #[inline]
    fn step(&self, corner: usize, step: usize) -> (usize, u32) {
        let [down, right] = STEPS[step];
        let next =
            corner.wrapping_add_signed(down as isize * self.stride as isize + right as isize);
        (next, self.cracks[corner.min(next)][step % 2].load(Relaxed))
    }

    /// Lists the arc that leaves `start` by a `step`. Returns its end, and the step back from there.
    fn follow(&self, start: usize, mut step: usize, arc: &mut Arc) -> (usize, usize) {
        let (mut corner, mut point) = (start, [0, 0]);
        arc.points.clear();
        arc.cracks.clear();
        arc.points.push(point);
        loop {
            let ([down, right], (next, crack)) = (STEPS[step], self.step(corner, step));
            arc.cracks.push(crack);
            (corner, point) = (next, [point[0] + down, point[1] + right]);
            arc.points.push(point);
            if corner == start || self.exits[corner] & IS_JUNCTION != 0 {
                return (corner, step ^ 2);
            }
            step = (self.exits[corner] & !(1 << (step ^ 2))).trailing_zeros() as usize % 4;
        }
    }
}
