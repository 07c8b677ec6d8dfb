//! Weighted sums of shifted copies of an array: the inner loop of every linear filter here.
//!
//! Planes lie in one flat buffer, so a step along a row, down a column or to another plane is
//! just an offset. Pixels fill the vector lanes, and several outputs share each load.

use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::base::byte_products::add_byte_products;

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
    takes_bytes: bool,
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
        Self { offsets: offsets.into(), weights: weights.into(), biases, takes_bytes: false }
    }

    /// One output, from `(offset, weight)` taps.
    pub fn from_taps(taps: impl IntoIterator<Item = (usize, f32)>) -> Self {
        let (offsets, weights): (Vec<_>, Vec<_>) = taps.into_iter().unzip();
        Self::new(offsets, vec![0.0], |_, tap| weights[tap])
    }

    /// Reads the bits of each value as four bytes, and those of each weight as four signed ones.
    /// The biases must be 0, and the weights suit [`add_byte_products`].
    pub fn on_bytes(self) -> Self {
        Self { takes_bytes: true, ..self }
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
        if self.takes_bytes {
            dispatch!(level, simd => self.apply_with::<_, true>(simd, source, outputs));
        } else {
            dispatch!(level, simd => self.apply_with::<_, false>(simd, source, outputs));
        }
    }

    #[inline(always)]
    fn apply_with<S: Simd, const BYTES: bool>(&self, simd: S, source: &[f32], outputs: &mut [f32]) {
        let len = outputs.len() / self.n_outputs();
        assert!(len.is_multiple_of(LANES));
        let lanes = S::f32s::LEN;
        // Sums must stay in registers, of which x86 has only 16 before AVX-512.
        let is_roomy = lanes == 16 || cfg!(target_arch = "aarch64");
        let mut at = 0;
        while at < len {
            let (source, outputs) = (&source[at..], &mut outputs[at..]);
            at += match (len - at) / lanes {
                // A lone output needs more sums than a group, so that none waits for its last.
                8.. if self.n_outputs() == 1 => {
                    self.sums::<S, BYTES, 8, 1>(simd, 0, source, outputs, len);
                    8 * lanes
                }
                4.. if is_roomy => self.block::<S, BYTES, 4>(simd, source, outputs, len),
                3.. if is_roomy || !BYTES => self.block::<S, BYTES, 3>(simd, source, outputs, len),
                2.. => self.block::<S, BYTES, 2>(simd, source, outputs, len),
                _ => self.block::<S, BYTES, 1>(simd, source, outputs, len),
            };
        }
    }

    /// Computes `V` vectors of every output, and returns their length.
    #[inline(always)]
    fn block<S: Simd, const BYTES: bool, const V: usize>(
        &self,
        simd: S,
        source: &[f32],
        outputs: &mut [f32],
        stride: usize,
    ) -> usize {
        let grouped = self.n_outputs() / GROUP * GROUP;
        for first in (0..grouped).step_by(GROUP) {
            self.sums::<S, BYTES, V, GROUP>(simd, first, source, outputs, stride);
        }
        for output in grouped..self.n_outputs() {
            self.sums::<S, BYTES, V, 1>(simd, output, source, outputs, stride);
        }
        V * S::f32s::LEN
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "constant bounds unroll into registers")]
    fn sums<S: Simd, const BYTES: bool, const V: usize, const O: usize>(
        &self,
        simd: S,
        first: usize,
        source: &[f32],
        outputs: &mut [f32],
        stride: usize,
    ) {
        let lanes = S::f32s::LEN;
        let mut sums = [[S::f32s::splat(simd, 0.0); V]; O];
        for output in 0..O {
            sums[output] = [S::f32s::splat(simd, self.biases[first + output]); V];
        }
        let weights = self.weights[first * self.offsets.len()..].as_chunks::<O>().0;
        for (&offset, weights) in self.offsets.iter().zip(weights) {
            let values: [_; V] = load(simd, &source[offset..]);
            for output in 0..O {
                for v in 0..V {
                    let (sum, weight) = (sums[output][v], S::f32s::splat(simd, weights[output]));
                    sums[output][v] = if BYTES {
                        add_byte_products(
                            simd,
                            sum.bitcast(),
                            values[v].bitcast(),
                            weight.bitcast(),
                        )
                        .bitcast()
                    } else {
                        values[v].mul_add(weight, sum)
                    };
                }
            }
        }
        for output in 0..O {
            let run = &mut outputs[(first + output) * stride..][..V * lanes];
            for v in 0..V {
                let sum = sums[output][v];
                let sum = if BYTES { S::f32s::float_from(sum.bitcast::<S::i32s>()) } else { sum };
                sum.store_slice(&mut run[v * lanes..][..lanes]);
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
