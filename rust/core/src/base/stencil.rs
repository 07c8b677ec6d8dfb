//! Weighted sums of shifted copies of an array: the inner loop of every linear filter here.
//!
//! Planes lie in one flat buffer, so a step along a row, down a column or to another plane is
//! just an offset. Pixels fill the vector lanes, and several outputs share each load.

use std::convert::identity;
use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::Context;
use crate::base::byte_products::{self, ByteLoop};

/// The widest vector, in values. Runs are rounded up to it, in the source and in the outputs.
pub const LANES: usize = 16;

/// Outputs computed together.
const GROUP: usize = 4;

#[derive(Clone)]
pub struct Stencil {
    offsets: Arc<[usize]>,
    /// Whole groups as `[tap][output]`, then the remaining outputs one by one.
    weights: Arc<[f32]>,
    biases: Vec<f32>,
}

impl Stencil {
    /// One output for each bias; `weight(output, tap)` multiplies the value at `offsets[tap]`.
    pub fn new(
        offsets: Vec<usize>,
        biases: Vec<f32>,
        weight: impl Fn(usize, usize) -> f32,
    ) -> Self {
        let grouped = biases.len() / GROUP * GROUP;
        let mut weights = Vec::with_capacity(biases.len() * offsets.len());
        for first in (0..grouped).step_by(GROUP) {
            for tap in 0..offsets.len() {
                weights.extend((first..first + GROUP).map(|output| weight(output, tap)));
            }
        }
        for output in grouped..biases.len() {
            weights.extend((0..offsets.len()).map(|tap| weight(output, tap)));
        }
        Self { offsets: offsets.into(), weights: weights.into(), biases }
    }

    /// One output, from `(offset, weight)` taps.
    pub fn from_taps(taps: impl IntoIterator<Item = (usize, f32)>) -> Self {
        let (offsets, weights): (Vec<_>, Vec<_>) = taps.into_iter().unzip();
        Self::new(offsets, vec![0.0], |_, tap| weights[tap])
    }

    /// The same weights, shared, at as many other offsets.
    pub fn with_offsets(&self, offsets: &Arc<[usize]>) -> Self {
        assert_eq!(offsets.len(), self.offsets.len());
        Self { offsets: Arc::clone(offsets), ..self.clone() }
    }

    pub fn n_outputs(&self) -> usize {
        self.biases.len()
    }

    /// Fills `outputs`, one run after another, from the start of `source`.
    ///
    /// # Panics
    /// If the runs are no multiple of [`LANES`] long, or a tap leaves `source`.
    pub fn apply(&self, level: Level, source: &[f32], outputs: &mut [f32]) {
        dispatch!(level, simd => Pass { stencil: self, source, outputs }.with_floats(simd));
    }

    /// [`Self::apply`], reading the bits of each value as four bytes, and those of each weight as
    /// four signed ones. The biases must be 0, and the weights suit [`byte_products`].
    pub fn apply_to_bytes(&self, context: &Context, source: &[f32], outputs: &mut [f32]) {
        byte_products::run(context.level, context.vnni, Pass { stencil: self, source, outputs });
    }
}

struct Pass<'a> {
    stencil: &'a Stencil,
    source: &'a [f32],
    outputs: &'a mut [f32],
}

/// How sums grow, by `add(sum, value, weight)`, and what they stand for in the end.
struct Arithmetic<S, A, F> {
    simd: S,
    add: A,
    finish: F,
}

impl ByteLoop for Pass<'_> {
    #[inline(always)]
    fn run<S: Simd, const SPARE: usize>(
        self,
        simd: S,
        add: impl Fn(S::i32s, S::i32s, S::i32s) -> S::i32s,
    ) {
        let arithmetic = Arithmetic::new(
            simd,
            #[inline(always)]
            |sum: S::f32s, value: S::f32s, weight: S::f32s| {
                add(sum.bitcast(), value.bitcast(), weight.bitcast()).bitcast()
            },
            #[inline(always)]
            |sum: S::f32s| S::f32s::float_from(sum.bitcast::<S::i32s>()),
        );
        arithmetic.fill(self, SPARE);
    }
}

impl Pass<'_> {
    #[inline(always)]
    fn with_floats<S: Simd>(self, simd: S) {
        let arithmetic = Arithmetic::new(
            simd,
            #[inline(always)]
            |sum: S::f32s, value: S::f32s, weight: S::f32s| value.mul_add(weight, sum),
            identity,
        );
        arithmetic.fill(self, 0);
    }
}

impl<S, A, F> Arithmetic<S, A, F>
where
    S: Simd,
    A: Fn(S::f32s, S::f32s, S::f32s) -> S::f32s,
    F: Fn(S::f32s) -> S::f32s,
{
    #[inline(always)]
    fn new(simd: S, add: A, finish: F) -> Self {
        Self { simd, add, finish }
    }

    /// Leaves `add` some `spare` registers.
    #[inline(always)]
    fn fill(&self, Pass { stencil, source, outputs }: Pass, spare: usize) {
        let len = outputs.len() / stencil.n_outputs();
        assert!(len.is_multiple_of(LANES));
        let lanes = S::f32s::LEN;
        // Sums must stay in registers, of which x86 has only 16 before AVX-512.
        let is_roomy = lanes == 16 || cfg!(target_arch = "aarch64");
        let mut at = 0;
        while at < len {
            let mut pass = Pass { stencil, source: &source[at..], outputs: &mut outputs[at..] };
            at += match (len - at) / lanes {
                // A lone output needs more sums than a group, so that none waits for its last.
                8.. if stencil.n_outputs() == 1 => {
                    self.sums::<8, 1>(&mut pass, 0, len);
                    8 * lanes
                }
                4.. if is_roomy => self.block::<4>(pass, len),
                3.. if is_roomy || spare == 0 => self.block::<3>(pass, len),
                2.. => self.block::<2>(pass, len),
                _ => self.block::<1>(pass, len),
            };
        }
    }

    /// Computes `V` vectors of every output, and returns their length.
    #[inline(always)]
    fn block<const V: usize>(&self, mut pass: Pass, stride: usize) -> usize {
        let n_outputs = pass.stencil.n_outputs();
        let grouped = n_outputs / GROUP * GROUP;
        for first in (0..grouped).step_by(GROUP) {
            self.sums::<V, GROUP>(&mut pass, first, stride);
        }
        for output in grouped..n_outputs {
            self.sums::<V, 1>(&mut pass, output, stride);
        }
        V * S::f32s::LEN
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "constant bounds unroll into registers")]
    fn sums<const V: usize, const O: usize>(&self, pass: &mut Pass, first: usize, stride: usize) {
        let (simd, lanes, stencil) = (self.simd, S::f32s::LEN, pass.stencil);
        let mut sums = [[S::f32s::splat(simd, 0.0); V]; O];
        for output in 0..O {
            sums[output] = [S::f32s::splat(simd, stencil.biases[first + output]); V];
        }
        let weights = stencil.weights[first * stencil.offsets.len()..].as_chunks::<O>().0;
        for (&offset, weights) in stencil.offsets.iter().zip(weights) {
            let values: [_; V] = load(simd, &pass.source[offset..]);
            for output in 0..O {
                let weight = S::f32s::splat(simd, weights[output]);
                for v in 0..V {
                    sums[output][v] = (self.add)(sums[output][v], values[v], weight);
                }
            }
        }
        for output in 0..O {
            let run = &mut pass.outputs[(first + output) * stride..][..V * lanes];
            for v in 0..V {
                (self.finish)(sums[output][v]).store_slice(&mut run[v * lanes..][..lanes]);
            }
        }
    }
}

/// The first `V` vectors of `values`, for one bounds check.
#[inline(always)]
pub fn load<S: Simd, const V: usize>(simd: S, values: &[f32]) -> [S::f32s; V] {
    let lanes = S::f32s::LEN;
    let values = &values[..V * lanes];
    let mut vectors = [S::f32s::splat(simd, 0.0); V];
    for (v, vector) in vectors.iter_mut().enumerate() {
        *vector = S::f32s::from_slice(simd, &values[v * lanes..][..lanes]);
    }
    vectors
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grouped_and_single_outputs_get_their_own_weights() {
        let source: Vec<f32> = (0..90).map(|value| value as f32).collect();
        let stencil = Stencil::new(vec![0, 3], vec![1.0; 5], |output, tap| (output * tap) as f32);
        let mut outputs = vec![0.0; 5 * 80];
        stencil.apply(Level::new(), &source, &mut outputs);
        for (index, &value) in outputs.iter().enumerate() {
            assert_eq!(value, (1 + index / 80 * (index % 80 + 3)) as f32);
        }
    }
}
