//! The one operation that we need and `fearless_simd` lacks: dot products of bytes.

use fearless_simd::prelude::*;

/// Adds to each sum the products of the four bytes in its lane with four signed weights.
///
/// If the first two weights, or the last two, have one sign, they may add up to at most 128.
#[inline(always)]
pub fn add_byte_products<S: Simd>(
    simd: S,
    sums: S::i32s,
    bytes: S::i32s,
    weights: S::i32s,
) -> S::i32s {
    #[cfg(target_arch = "x86_64")]
    if let Some(sums) = x86::add_byte_products(simd, sums, bytes, weights) {
        return sums;
    }
    let mut sums = sums;
    for place in 0..4 {
        sums += ((bytes >> (8 * place)) & 0xFF) * ((weights << (24 - 8 * place)) >> 24);
    }
    sums
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use fearless_simd::prelude::*;
    use fearless_simd::{i32x8, i32x16, kernel};

    kernel!(
        #[inline(always)]
        fn with_vnni(simd: Avx512, sums: __m512i, bytes: __m512i, weights: __m512i) -> __m512i {
            _mm512_dpbusd_epi32(sums, bytes, weights)
        }
    );

    kernel!(
        #[inline(always)]
        fn by_pairs(simd: Avx2, sums: __m256i, bytes: __m256i, weights: __m256i) -> __m256i {
            let pairs = _mm256_maddubs_epi16(bytes, weights);
            _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
        }
    );

    /// The choice is made when compiling, and the conversions cost nothing.
    #[inline(always)]
    pub fn add_byte_products<S: Simd>(
        simd: S,
        sums: S::i32s,
        bytes: S::i32s,
        weights: S::i32s,
    ) -> Option<S::i32s> {
        if let Some(level) = simd.level().as_avx512() {
            let raw = |vector: S::i32s| i32x16::from_slice(level, vector.as_slice()).into();
            let sums = with_vnni(level, raw(sums), raw(bytes), raw(weights));
            return Some(S::i32s::from_slice(simd, i32x16::simd_from(level, sums).as_slice()));
        }
        let level = simd.level().as_avx2()?;
        let raw = |vector: S::i32s| i32x8::from_slice(level, vector.as_slice()).into();
        let sums = by_pairs(level, raw(sums), raw(bytes), raw(weights));
        Some(S::i32s::from_slice(simd, i32x8::simd_from(level, sums).as_slice()))
    }
}
