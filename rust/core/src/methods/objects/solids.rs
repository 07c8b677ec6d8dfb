//! What the network says of each basin of a volume, as sums that add up when basins merge.

use ndarray::{Array2, ArrayView3, ArrayView4, s};

use crate::base::grid::row_major;
use crate::partition::labels::{Run, sum_runs};
use crate::{Context, Result, ensure};

pub const N_SUMS: usize = 31;

/// The counterpart of [`super::sums::basin_sums`]. The first voxel is at `origin`.
///
/// `votes` holds the way `u` to the object's centre along each axis, its size `s` and the trust
/// `t`. The place `p` has three columns as well, and so has `q`, the product of its other two:
///
/// ```text
/// 1, p, pp, q, b, f, t, w, wp, wpp, wu, wuu, wup, ws, wss
/// ```
pub fn solid_sums(
    basins: ArrayView3<i32>,
    masks: ArrayView4<f32>,
    votes: ArrayView4<f32>,
    origin: [f64; 3],
    context: &Context,
) -> Result<Array2<f64>> {
    let ((depth, height, width), (n_votes, layers, rows, columns)) = (basins.dim(), votes.dim());
    ensure!(masks.dim() == (2, depth, height, width), "two masks must cover the basins");
    ensure!(n_votes == 5 && !votes.is_empty(), "votes need five volumes");
    let cell = |voxel: usize, voxels: usize, cells: usize| (2 * voxel + 1) * cells / (2 * voxels);
    let across: Vec<_> = (0..width).map(|x| cell(x, width, columns)).collect();
    let add = |[z, y]: [usize; 2], runs: &[Run], sums: &mut [f64]| {
        let [b, f] = [0, 1].map(|mask| row_major(masks.slice(s![mask, z, y, ..])));
        let (deep, down) = (cell(z, depth, layers), cell(y, height, rows));
        let votes = [0, 1, 2, 3, 4].map(|vote| row_major(votes.slice(s![vote, deep, down, ..])));
        for Run { columns, slot } in runs {
            let mut along = RunSums::default();
            for (step, x) in columns.clone().enumerate() {
                along.add(step as f64, b[x], f[x], votes.each_ref().map(|vote| vote[across[x]]));
            }
            let first = [z, y, columns.start].map(|index| index as f64);
            let first = [0, 1, 2].map(|axis| origin[axis] + first[axis]);
            let parts = along.placed(first, columns.len() as f64);
            sums[*slot..].iter_mut().zip(parts).for_each(|(total, part)| *total += part);
        }
    };
    sum_runs(basins, N_SUMS, || add, context)
}

/// Sums along part of one row, with `x` counted from its start.
#[derive(Default)]
struct RunSums([f64; 15]);

impl RunSums {
    fn add(&mut self, x: f64, boundary: f32, foreground: f32, votes: [f32; 5]) {
        let ([b, f], [uz, uy, ux, s, t]) =
            ([boundary, foreground].map(f64::from), votes.map(f64::from));
        let w = f * (1.0 - b);
        let [wx, wz, wy, wu, ws] = [x, uz, uy, ux, s].map(|value| w * value);
        let terms =
            [b, f, t, w, wx, wx * x, wz, wy, wu, wz * uz, wy * uy, wu * ux, wu * x, ws, ws * s];
        self.0.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }

    /// The sums of [`solid_sums`] for a run of `n` voxels that starts at `[z, y, x]`.
    fn placed(&self, [z, y, x]: [f64; 3], n: f64) -> impl Iterator<Item = f64> {
        let [b, f, t, w, wx, wxx, uz, uy, ux, uuz, uuy, uux, uxx, ws, wss] = self.0;
        let middle = x + (n - 1.0) / 2.0;
        let xx = middle * middle + (n * n - 1.0) / 12.0;
        let means = [1.0, z, y, middle, z * z, y * y, xx, y * middle, z * middle, z * y];
        let places = [w * z, w * y, w * x + wx, w * z * z, w * y * y, (w * x + 2.0 * wx) * x + wxx];
        let votes = [uz, uy, ux, uuz, uuy, uux, uz * z, uy * y, ux * x + uxx, ws, wss];
        means.map(|mean| n * mean).into_iter().chain([b, f, t, w]).chain(places).chain(votes)
    }
}
