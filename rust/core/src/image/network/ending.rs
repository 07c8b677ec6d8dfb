//! What follows a layer's sums: their gain and bias, the shortcut, the rectifier, and packing.

use ndarray::{ArrayView3, ArrayViewMut3};

use super::bytes::{QUAD, packed, unpacked};
use crate::base::stencil::LANES;

/// How the result of a channel follows from its sum and its shortcut.
#[derive(Clone, Copy)]
pub struct Channel {
    pub gain: f32,
    pub bias: f32,
    pub shortcut_gain: f32,
}

pub struct Ending {
    pub channels: Vec<Channel>,
    /// The least result.
    pub floor: f32,
    pub adds_quads: bool,
    pub gives_quads: bool,
}

/// The sums of some rows of a layer, from the one at `top`.
pub struct Sums<'a> {
    pub values: &'a [f32],
    /// Where each row of the first channel starts.
    pub starts: &'a [usize],
    /// From one channel to the next.
    pub step: usize,
    pub top: usize,
}

impl Ending {
    pub fn n_planes(&self) -> usize {
        self.channels.len() / if self.gives_quads { QUAD } else { 1 }
    }

    /// Overwrites `outputs`. If the `shortcut` has half the layer's size, each value covers four.
    #[inline(always)]
    pub fn apply(
        &self,
        sums: Sums,
        shortcut: Option<ArrayView3<f32>>,
        outputs: ArrayViewMut3<f32>,
    ) {
        match (self.adds_quads, self.gives_quads) {
            (false, false) => self.apply_as::<false, 1>(sums, shortcut, outputs),
            (true, false) => self.apply_as::<true, 1>(sums, shortcut, outputs),
            (false, true) => self.apply_as::<false, QUAD>(sums, shortcut, outputs),
            (true, true) => self.apply_as::<true, QUAD>(sums, shortcut, outputs),
        }
    }

    /// Each plane of the `outputs` holds `C` channels.
    #[inline(always)]
    fn apply_as<const ADDS_QUADS: bool, const C: usize>(
        &self,
        sums: Sums,
        shortcut: Option<ArrayView3<f32>>,
        mut outputs: ArrayViewMut3<f32>,
    ) {
        let width = outputs.dim().2;
        let mut addends = Addends::new(shortcut, width);
        let groups = self.channels.as_chunks::<C>().0;
        for (index, (plane, &channels)) in outputs.outer_iter_mut().zip(groups).enumerate() {
            let first = index * C;
            let rows = plane.into_slice().expect("outputs are row-major").chunks_mut(width);
            for (y, (target, start)) in rows.zip(sums.starts).enumerate() {
                let (plane, count) = if ADDS_QUADS { (first / QUAD, 1) } else { (first, C) };
                let (added, step) = addends.rows(plane, count, sums.top + y, y == 0);
                let mut row = Row::<ADDS_QUADS, C> {
                    sums: [&[]; C],
                    added: [&[]; C],
                    channels,
                    place: first % QUAD,
                    floor: self.floor,
                };
                for c in 0..C {
                    row.sums[c] = &sums.values[(first + c) * sums.step + start..][..width];
                    row.added[c] = &added[c % count * step..][..width];
                }
                if width < LANES { row.write::<1>(target) } else { row.write::<LANES>(target) }
            }
        }
    }
}

/// The rows of a shortcut at its layer's size, or zeros if there is none.
struct Addends<'a> {
    values: &'a [f32],
    shape: [usize; 2],
    width: usize,
    doubled: Vec<f32>,
}

impl<'a> Addends<'a> {
    #[inline(always)]
    fn new(shortcut: Option<ArrayView3<'a, f32>>, width: usize) -> Self {
        let values = shortcut.map_or(&[][..], |all| all.to_slice().expect("planes are row-major"));
        let shape = shortcut.map_or([0; 2], |all| [all.dim().1, all.dim().2]);
        Self { values, shape, width, doubled: vec![0.0; QUAD * width] }
    }

    /// Returns row `y` of `count` planes from the `first`, and the step between them.
    /// Unless it `is_new`, the last call must have asked for the row above.
    #[inline(always)]
    fn rows(&mut self, first: usize, count: usize, y: usize, is_new: bool) -> (&[f32], usize) {
        let [height, width] = self.shape;
        if width == self.width {
            return (&self.values[(first * height + y) * width..], height * width);
        }
        if width > 0 && (is_new || y.is_multiple_of(2)) {
            for (plane, row) in (first..first + count).zip(self.doubled.chunks_mut(self.width)) {
                let half = &self.values[(plane * height + y / 2) * width..];
                row.as_chunks_mut().0.iter_mut().zip(half).for_each(|(two, &one)| *two = [one; 2]);
            }
        }
        (&self.doubled, self.width)
    }
}

/// All that goes into one row of `C` channels.
struct Row<'a, const ADDS_QUADS: bool, const C: usize> {
    sums: [&'a [f32]; C],
    added: [&'a [f32]; C],
    channels: [Channel; C],
    /// That of the first channel in a quad.
    place: usize,
    floor: f32,
}

impl<const ADDS_QUADS: bool, const C: usize> Row<'_, ADDS_QUADS, C> {
    #[inline(always)]
    fn write<const N: usize>(&self, target: &mut [f32]) {
        // The last vector overlaps the one before, since coarse rows are too short for a tail.
        let last = target.len() - N;
        for at in (0..target.len()).step_by(N).map(|at| at.min(last)) {
            let mut vector = [0; N];
            for c in 0..C {
                let (sums, added) = (&self.sums[c][at..][..N], &self.added[c][at..][..N]);
                for (bits, (&sum, &added)) in vector.iter_mut().zip(sums.iter().zip(added)) {
                    let value = self.value(c, sum, added);
                    *bits |= if C == QUAD { packed(value, c) } else { value.to_bits() };
                }
            }
            target[at..][..N]
                .iter_mut()
                .zip(vector)
                .for_each(|(v, bits)| *v = f32::from_bits(bits));
        }
    }

    #[inline(always)]
    fn value(&self, c: usize, sum: f32, added: f32) -> f32 {
        let Channel { gain, bias, shortcut_gain } = self.channels[c];
        let added = if ADDS_QUADS { unpacked(added, self.place + c) } else { added };
        let value = sum * gain + bias + added * shortcut_gain;
        if value > self.floor { value } else { self.floor }
    }
}
