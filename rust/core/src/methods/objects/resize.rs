//! Planes at another resolution, by linear interpolation.

use ndarray::{Array3, ArrayView3, s};
use rayon::prelude::*;

use crate::base::grid::{ensure_indexable, row_major};
use crate::{Context, Result, ensure};

/// Output values in one task.
const TASK_SIZE: usize = 1 << 14;

/// Maps `(C, h, w)` planes to `(C, height, width)` planes that span the same ground.
///
/// Along an axis that shrinks, the triangular weights widen to cover the values that are skipped.
pub fn resize(
    planes: ArrayView3<f32>,
    [height, width]: [usize; 2],
    context: &Context,
) -> Result<Array3<f32>> {
    ensure_indexable("planes", planes.shape())?;
    let (count, rows, columns) = planes.dim();
    ensure!(height.max(width) < 1 << 30, "the result is too large");
    ensure_indexable("the result", &[height, width])?;
    let (down, across) = (Taps::new(rows, height), Taps::new(columns, width));
    let mut resized = vec![0.0; count * height * width];
    let lines = resized.par_chunks_mut(width).with_min_len(TASK_SIZE / width + 1).enumerate();
    lines.try_for_each_init(Vec::new, |blend, (index, line)| {
        let (plane, y) = (index / height, index % height);
        blend.clear();
        blend.resize(columns, 0.0);
        for (row, weight) in (down.firsts[y]..).zip(&down.weights[y * down.span..][..down.span]) {
            let values = row_major(planes.slice(s![plane, row, ..]));
            blend.iter_mut().zip(&*values).for_each(|(sum, value)| *sum += weight * value);
        }
        // With the usual spans known when compiling, the innermost loop unrolls.
        match across.span {
            2 => across.apply(2, blend, line),
            4 => across.apply(4, blend, line),
            span => across.apply(span, blend, line),
        }
        context.check()
    })?;
    Ok(Array3::from_shape_vec((count, height, width), resized).expect("whole planes"))
}

/// For each output along an axis, the first of the `span` inputs that it reads, and their weights.
struct Taps {
    span: usize,
    firsts: Vec<usize>,
    weights: Vec<f32>,
}

impl Taps {
    fn new(inputs: usize, outputs: usize) -> Self {
        let step = inputs as f64 / outputs as f64;
        let reach = step.max(1.0);
        let span = ((2.0 * reach).ceil() as usize).min(inputs);
        let (mut firsts, mut weights) = (Vec::new(), Vec::new());
        for output in 0..outputs {
            let centre = (output as f64 + 0.5) * step - 0.5;
            let first = ((centre - reach + 1.0).max(0.0) as usize).min(inputs - span);
            let triangle =
                (first..first + span).map(|at| (reach - (at as f64 - centre).abs()).max(0.0));
            let total: f64 = triangle.clone().sum();
            weights.extend(triangle.map(|weight| (weight / total) as f32));
            firsts.push(first);
        }
        Self { span, firsts, weights }
    }

    #[inline(always)]
    fn apply(&self, span: usize, inputs: &[f32], outputs: &mut [f32]) {
        let taps = self.firsts.iter().zip(self.weights.chunks_exact(span));
        for (output, (&first, weights)) in outputs.iter_mut().zip(taps) {
            *output = inputs[first..][..span].iter().zip(weights).map(|(a, b)| a * b).sum();
        }
    }
}
