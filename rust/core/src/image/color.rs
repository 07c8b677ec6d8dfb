//! CIE Lab.

use fearless_simd::dispatch;
use ndarray::{Array2, ArrayView2, Axis};

use crate::base::grid::row_major;
use crate::{Context, Result, ensure};

/// From linear RGB, for the primaries and the white of sRGB.
const XYZ: [[f32; 3]; 3] = [
    [0.412_453, 0.357_580, 0.180_423],
    [0.212_671, 0.715_160, 0.072_169],
    [0.019_334, 0.119_193, 0.950_227],
];
/// Below its cube, Lab's cube root gives way to its tangent.
const KNEE: f32 = 6.0 / 29.0;

/// Converts `(3, N)` RGB in `[0, 1]`, after a plain gamma of 2.5.
pub fn lab(rgb: ArrayView2<f32>, context: &Context) -> Result<Array2<f32>> {
    ensure!(rgb.nrows() == 3, "rgb must have three planes");
    let (mut lab, step) = (context.zeros(rgb.dim()), context.task_size(rgb.ncols()));
    let tasks = rgb.axis_chunks_iter(Axis(1), step).zip(lab.axis_chunks_iter_mut(Axis(1), step));
    context.for_each(tasks, |(rgb, mut lab)| {
        let [red, green, blue] = [0, 1, 2].map(|band| row_major(rgb.row(band)));
        let mut planes = lab.outer_iter_mut().flat_map(|plane| plane.into_slice());
        let [l, a, b] = [(); 3].map(|()| planes.next().expect("there are three, each contiguous"));
        let (sources, targets) = (red.iter().zip(&*green).zip(&*blue), l.iter_mut().zip(a).zip(b));
        dispatch!(context.level, _ => for (((&red, &green), &blue), ((l, a), b)) in sources.zip(targets) {
            [*l, *a, *b] = convert([red, green, blue]);
        });
    })?;
    Ok(lab)
}

#[inline(always)]
fn convert([red, green, blue]: [f32; 3]) -> [f32; 3] {
    let linear = [red.sqrt() * red * red, green.sqrt() * green * green, blue.sqrt() * blue * blue];
    let [x, y, z] =
        [lightness(linear, XYZ[0]), lightness(linear, XYZ[1]), lightness(linear, XYZ[2])];
    [116.0 * y - 16.0, 500.0 * (x - y), 200.0 * (y - z)]
}

#[inline(always)]
fn lightness([red, green, blue]: [f32; 3], [r, g, b]: [f32; 3]) -> f32 {
    let relative = (r * red + g * green + b * blue) * (r + g + b).recip();
    let bright = relative.max(KNEE.powi(3));
    cube_root(bright) + (relative - bright) * (3.0 * KNEE * KNEE).recip()
}

/// That of a positive number, in operations that compilers turn into vectors.
#[inline(always)]
fn cube_root(x: f32) -> f32 {
    // A float's bits are nearly its logarithm, which gives x^(-1/3) within 4%. Newton does the rest.
    let mut inverse = f32::from_bits(0x54a2_3000_u32.wrapping_sub(x.to_bits() / 3));
    for _ in 0..3 {
        inverse *= 4.0 / 3.0 - (x * (1.0 / 3.0)) * inverse * (inverse * inverse);
    }
    x * inverse * inverse
}
