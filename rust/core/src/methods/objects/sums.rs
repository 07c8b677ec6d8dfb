//! What the network says of each basin, as sums that add up when basins merge.

use ndarray::{Array2, ArrayView2, ArrayView3, s};

use crate::base::grid::row_major;
use crate::partition::labels::{Run, sum_runs};
use crate::{Context, Result, ensure};

pub const N_SUMS: usize = 19;

/// Sums over each of the basins, which are numbered from 1. The first pixel is at `(top, left)`.
///
/// `masks` holds the chances `b` of a boundary and `f` of an object at each pixel. `votes` spans
/// the same ground at any resolution, with the way `(u, v)` to the object's centre, its size `s`
/// and the trust `t` in those. With the weight `w = f (1 - b)`, the columns are the sums of
///
/// ```text
/// 1, y, x, yy, xx, yx, b, f, t, w, wy, wx, w(yy + xx), wu, wv, w(uu + vv), w(yu + xv), ws, wss
/// ```
pub fn basin_sums(
    basins: ArrayView2<i32>,
    masks: ArrayView3<f32>,
    votes: ArrayView3<f32>,
    [top, left]: [f64; 2],
    context: &Context,
) -> Result<Array2<f64>> {
    let ((height, width), (n_votes, rows, columns)) = (basins.dim(), votes.dim());
    ensure!(masks.dim() == (2, height, width), "two masks must cover the basins");
    ensure!(n_votes == 4 && !votes.is_empty(), "votes need four planes");
    let cell = |pixel: usize, pixels: usize, cells: usize| (2 * pixel + 1) * cells / (2 * pixels);
    let across: Vec<_> = (0..width).map(|x| cell(x, width, columns)).collect();
    let add = |[_, y]: [usize; 2], runs: &[Run], sums: &mut [f64]| {
        let [b, f] = [0, 1].map(|plane| row_major(masks.slice(s![plane, y, ..])));
        let down = cell(y, height, rows);
        let [u, v, size, trust] =
            [0, 1, 2, 3].map(|plane| row_major(votes.slice(s![plane, down, ..])));
        for Run { columns, slot } in runs {
            let mut along = RunSums::default();
            for (step, x) in columns.clone().enumerate() {
                let at = across[x];
                along.add(step as f64, [b[x], f[x], u[at], v[at], size[at], trust[at]]);
            }
            let (start, len) = (columns.start as f64, columns.len() as f64);
            let parts = along.placed(top + y as f64, left + start, len);
            sums[*slot..].iter_mut().zip(parts).for_each(|(total, part)| *total += part);
        }
    };
    sum_runs(basins, N_SUMS, || add, context)
}

/// Sums along part of one row, with `x` counted from its start.
#[derive(Default)]
struct RunSums([f64; 12]);

impl RunSums {
    fn add(&mut self, x: f64, values: [f32; 6]) {
        let [b, f, u, v, s, t] = values.map(f64::from);
        let w = f * (1.0 - b);
        let (wx, wu, wv, ws) = (w * x, w * u, w * v, w * s);
        let terms = [b, f, t, w, wx, wx * x, wu, wv, wu * u + wv * v, wv * x, ws, ws * s];
        self.0.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }

    /// The sums of [`basin_sums`] for a run of `n` pixels that starts at `(y, x)`.
    fn placed(&self, y: f64, x: f64, n: f64) -> [f64; N_SUMS] {
        let [b, f, t, w, wx, wxx, wu, wv, squares, wxv, ws, wss] = self.0;
        let middle = x + (n - 1.0) / 2.0;
        let xx = n * (middle * middle + (n * n - 1.0) / 12.0);
        let distances = w * (y * y + x * x) + 2.0 * x * wx + wxx;
        let outward = y * wu + x * wv + wxv;
        let (ny, nx) = (n * y, n * middle);
        [
            n,
            ny,
            nx,
            ny * y,
            xx,
            nx * y,
            b,
            f,
            t,
            w,
            w * y,
            w * x + wx,
            distances,
            wu,
            wv,
            squares,
            outward,
            ws,
            wss,
        ]
    }
}
