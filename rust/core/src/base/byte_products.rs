//! The one operation that we need and `fearless_simd` lacks: dot products of bytes.
//!
//! Each adds to a sum the products of the four bytes in its lane with four signed weights. If the
//! first two weights, or the last two, have one sign, they may add up to at most 128.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

/// A loop that is compiled once for each way to compute the products.
pub trait ByteLoop {
    /// `add(sums, bytes, weights)` takes so many `SPARE` registers besides its arguments.
    fn run<S: Simd, const SPARE: usize>(
        self,
        simd: S,
        add: impl Fn(S::i32s, S::i32s, S::i32s) -> S::i32s,
    );
}

/// Proof that the processor has one instruction for the products, though its [`Level`] is AVX2.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
pub struct Vnni(Extension);

#[derive(Clone, Copy, Debug)]
enum Extension {
    /// In Xeons from Cascade Lake, which lack later parts of the AVX-512 level.
    Avx512,
    /// In Intel's laptops and desktops from Alder Lake.
    Avx,
}

impl Vnni {
    /// Those of this processor with their names, the best first.
    pub fn detect() -> Vec<(&'static str, Self)> {
        #[cfg(target_arch = "x86_64")]
        let [has_avx512, has_avx] = [
            is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512vl"),
            is_x86_feature_detected!("avxvnni"),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let [has_avx512, has_avx] = [false; 2];
        let avx512 = has_avx512.then_some(("avx2+avx512vnni", Self(Extension::Avx512)));
        let avx = has_avx.then_some(("avx2+avxvnni", Self(Extension::Avx)));
        avx512.into_iter().chain(avx).collect()
    }
}

/// Runs a loop with the best products at hand. All give the same sums.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn run(level: Level, vnni: Option<Vnni>, body: impl ByteLoop) {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = level.as_avx512() {
        return x86::with_avx512(simd, body);
    } else if let Some(simd) = level.as_avx2() {
        return x86::with_avx2(simd, vnni, body);
    }
    dispatch!(level, simd => body.run::<_, 3>(simd, #[inline(always)] |mut sums, bytes, weights| {
        for place in 0..4 {
            sums += ((bytes >> (8 * place)) & 0xFF) * ((weights << (24 - 8 * place)) >> 24);
        }
        sums
    }));
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use fearless_simd::prelude::*;
    use fearless_simd::{Avx2, kernel};

    use super::{ByteLoop, Extension, Vnni};

    kernel!(
        pub fn with_avx512(simd: Avx512, body: impl ByteLoop) {
            body.run::<_, 0>(simd, |sums, bytes, weights| {
                _mm512_dpbusd_epi32(sums.into(), bytes.into(), weights.into()).simd_into(simd)
            });
        }
    );

    #[expect(unsafe_code, reason = "`fearless_simd` has no token for these two extensions")]
    pub fn with_avx2(simd: Avx2, vnni: Option<Vnni>, body: impl ByteLoop) {
        // SAFETY: `simd` proves AVX2, and only `Vnni::detect` makes a `Vnni`.
        match vnni {
            Some(Vnni(Extension::Avx512)) => unsafe { with_avx512_vnni(simd, body) },
            Some(Vnni(Extension::Avx)) => unsafe { with_avx_vnni(simd, body) },
            None => by_pairs(simd, body),
        }
    }

    #[target_feature(
        enable = "avx512vl,avx512vnni,bmi1,bmi2,cmpxchg16b,f16c,fma,fxsr,lzcnt,movbe,popcnt,xsave"
    )]
    fn with_avx512_vnni(simd: Avx2, body: impl ByteLoop) {
        body.run::<_, 0>(simd, |sums, bytes, weights| {
            _mm256_dpbusd_epi32(sums.into(), bytes.into(), weights.into()).simd_into(simd)
        });
    }

    #[target_feature(
        enable = "avxvnni,bmi1,bmi2,cmpxchg16b,f16c,fma,fxsr,lzcnt,movbe,popcnt,xsave"
    )]
    fn with_avx_vnni(simd: Avx2, body: impl ByteLoop) {
        body.run::<_, 0>(simd, |sums, bytes, weights| {
            _mm256_dpbusd_avx_epi32(sums.into(), bytes.into(), weights.into()).simd_into(simd)
        });
    }

    kernel!(
        fn by_pairs(simd: Avx2, body: impl ByteLoop) {
            body.run::<_, 2>(simd, |sums, bytes, weights| {
                let pairs = _mm256_maddubs_epi16(bytes.into(), weights.into());
                let fours = _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
                _mm256_add_epi32(sums.into(), fours).simd_into(simd)
            });
        }
    );
}
