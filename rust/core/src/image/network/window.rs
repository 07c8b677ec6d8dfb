//! A task's padded copy of its input, laid out so that each tap of a kernel is one offset.

use crate::base::stencil::LANES;

/// What a convolution sees beyond its input.
#[derive(Clone, Copy, PartialEq)]
pub enum Padding {
    Zeros,
    /// The input, mirrored about its outermost values.
    Reflect,
}

impl Padding {
    /// The index in `0..len` whose value lies at `index`, unless that is a zero.
    #[inline(always)]
    fn source(self, index: isize, len: usize) -> Option<usize> {
        if (0..len as isize).contains(&index) {
            return Some(index as usize);
        }
        let period = (2 * len - 2).max(1);
        let folded = index.unsigned_abs() % period;
        (self == Self::Reflect).then_some(folded.min(period - folded))
    }
}

/// Rows of one plane. Each phase of the steps down and across has a run of its own.
pub struct Window {
    /// The rows and columns of the plane.
    shape: [usize; 2],
    steps: [usize; 2],
    margin: usize,
    padding: Padding,
    /// The values in a row of a phase.
    pub pitch: usize,
    phase_len: usize,
    /// The offset of each padding column, and the column that it repeats.
    margins: Vec<(usize, Option<usize>)>,
}

impl Window {
    /// Makes room for a kernel of some `size` to take `n_steps` down, and to cross the plane.
    pub fn new(
        shape: [usize; 2],
        size: usize,
        steps: [usize; 2],
        n_steps: usize,
        padding: Padding,
    ) -> Self {
        let (margin, width) = ((size - 1) / 2, shape[1]);
        let pitch = (width + 2 * margin) / steps[1];
        let phase_len = odd_lines(pitch * (n_steps + (2 * margin).div_ceil(steps[0])));
        let mut window = Self { shape, steps, margin, padding, pitch, phase_len, margins: vec![] };
        window.margins = ((0..margin).chain(margin + width..2 * margin + width))
            .map(|x| (window.offset(0, x), padding.source(x as isize - margin as isize, width)))
            .collect();
        window
    }

    pub fn len(&self) -> usize {
        odd_lines(self.steps[0] * self.steps[1] * self.phase_len)
    }

    /// Of the padded plane at `(y, x)`.
    pub fn offset(&self, y: usize, x: usize) -> usize {
        let [down, across] = self.steps;
        (y % down * across + x % across) * self.phase_len + y / down * self.pitch + x / across
    }

    /// Lists the rows that so many steps need, from step `first`: their offsets, and their sources.
    pub fn rows(&self, first: usize, n_steps: usize) -> Vec<(usize, Option<usize>)> {
        let (step, [height, width]) = (self.steps[0], self.shape);
        let top = (first * step) as isize - self.margin as isize;
        let start = |y| Some(self.padding.source(top + y as isize, height)? * width);
        (0..n_steps * step + 2 * self.margin).map(|y| (self.offset(y, 0), start(y))).collect()
    }

    /// Copies the [`Self::rows`] of a row-major plane.
    #[inline(always)]
    pub fn fill(&self, window: &mut [f32], plane: &[f32], rows: &[(usize, Option<usize>)]) {
        let (width, across) = (self.shape[1], self.steps[1]);
        let firsts = [self.offset(0, self.margin), self.offset(0, self.margin + 1)];
        for &(offset, start) in rows {
            let target = &mut window[offset..];
            let Some(start) = start else {
                (0..across).for_each(|x| target[x * self.phase_len..][..self.pitch].fill(0.0));
                continue;
            };
            let row = &plane[start..][..width];
            for &(offset, x) in &self.margins {
                target[offset] = x.map_or(0.0, |x| row[x]);
            }
            if across == 1 {
                target[self.margin..][..width].copy_from_slice(row);
                continue;
            }
            let [evens, odds] = (target.get_disjoint_mut(firsts.map(|x| x..x + width / 2)))
                .expect("phases do not overlap");
            for ((even, odd), pair) in evens.iter_mut().zip(odds).zip(row.as_chunks().0) {
                [*even, *odd] = *pair;
            }
        }
    }
}

/// Rounds a length up to an odd number of cache lines, so that runs do not compete for cache sets.
pub fn odd_lines(len: usize) -> usize {
    (len.div_ceil(LANES) | 1) * LANES
}
