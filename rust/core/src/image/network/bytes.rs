//! Layers in 8 bits, where one instruction does the work of four.
//!
//! A rectified layer whose channels have known peaks keeps each value as a byte, in steps of 1/255
//! of the peak. Four channels share the bits of one `f32`, a *quad*, so such planes are stored and
//! padded like any others. The layers that read them round their weights to signed bytes.

use ndarray::{Array4, ArrayView4};

use crate::image::pointwise::ROUNDER;

/// The channels in a quad.
pub const QUAD: usize = 4;
pub const MAX_BYTE: f32 = 255.0;
/// The most products in a sum that is sure to fit in 32 bits.
pub const MAX_PRODUCTS: usize = 1 << 16;

/// AVX2 adds each two products in 16 bits, so their weights may add up to 128. Rounding adds 2.
const MAX_PAIR: f32 = 126.0;

/// The bits that a value, which is not negative, has at its `place` in a quad.
#[inline(always)]
pub fn packed(value: f32, place: usize) -> u32 {
    let clipped = if value < MAX_BYTE { value } else { MAX_BYTE };
    ((clipped + ROUNDER).to_bits() & 0xFF) << (8 * place)
}

#[inline(always)]
pub fn unpacked(quad: f32, place: usize) -> f32 {
    ((quad.to_bits() >> (8 * place)) as i32 & 0xFF) as f32
}

/// Rounds a `(size, size, inputs, outputs)` kernel, for inputs that count these `steps`.
///
/// Returns the kernel with its inputs in quads, and what 1 stands for in the sum of each output.
pub fn rounded_kernel(kernel: ArrayView4<f32>, steps: &[f32]) -> (Array4<f32>, Vec<f32>) {
    let (size, _, n_inputs, n_outputs) = kernel.dim();
    let kernel = kernel.as_standard_layout();
    let weights = kernel.as_slice().expect("row-major");
    let row = |tap: usize, input: usize| {
        let row = &weights[(tap * n_inputs + input) * n_outputs..][..n_outputs];
        row.iter().map(move |weight| weight * steps[input])
    };

    let mut units = vec![f32::MIN_POSITIVE; n_outputs];
    for (tap, pair) in ndarray::indices((size * size, n_inputs / 2)) {
        for ((unit, a), b) in units.iter_mut().zip(row(tap, 2 * pair)).zip(row(tap, 2 * pair + 1)) {
            *unit = unit.max(a.abs().max(b.abs()).max((a + b).abs()) / MAX_PAIR);
        }
    }

    let mut quads = vec![0; weights.len() / QUAD];
    for input in 0..n_inputs {
        // Neighbouring pixels are much alike, so each tap makes up for the rounding of the last.
        let mut debts = vec![0.0; n_outputs];
        for tap in 0..size * size {
            let quads = &mut quads[(tap * n_inputs + input) / QUAD * n_outputs..][..n_outputs];
            for (((quad, debt), unit), weight) in
                quads.iter_mut().zip(&mut debts).zip(&units).zip(row(tap, input))
            {
                let wanted = weight / unit + *debt;
                *quad |= ((wanted + ROUNDER).to_bits() & 0xFF) << (8 * (input % QUAD));
                *debt = wanted - ((wanted + ROUNDER) - ROUNDER);
            }
        }
    }
    let quads = quads.into_iter().map(f32::from_bits).collect();
    let shape = (size, size, n_inputs / QUAD, n_outputs);
    (Array4::from_shape_vec(shape, quads).expect("a quad for four weights"), units)
}
