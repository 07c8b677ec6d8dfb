//! How common each colour is in each class.

use ndarray::{Array2, ArrayView2};
use rustc_hash::FxHashMap;

use crate::{Context, Result, ensure};

/// Estimates the density at each of `(N, 3)` colours within the classes in its row of `asked`.
///
/// Colour `i` adds `weights[i]` to the histogram of `classes[i]`, whose cells have side 1. It is
/// shared among the 8 cells around it and read back the same way, which smooths. Only the cells
/// in use are stored, so the time does not grow with the number of classes.
pub fn color_density(
    colors: ArrayView2<f64>,
    classes: &[i32],
    weights: &[f64],
    asked: ArrayView2<i32>,
    context: &Context,
) -> Result<Array2<f64>> {
    let count = classes.len();
    ensure!(
        colors.dim() == (count, 3) && weights.len() == count && asked.nrows() == count,
        "each colour needs three channels, a class, a weight and a row of classes to ask about"
    );
    let cells_around = |i: usize| corners([0, 1, 2].map(|channel| colors[[i, channel]]));
    let key = |class: i32, cell: u32| u64::from(class as u32) << 32 | u64::from(cell);
    let mut histograms = FxHashMap::<u64, f64>::default();
    for i in (0..count).filter(|&i| weights[i] > 0.0) {
        context.check()?;
        for (cell, share) in cells_around(i) {
            *histograms.entry(key(classes[i], cell)).or_default() += share * weights[i];
        }
    }
    let mut densities = Array2::zeros(asked.dim());
    for (i, mut row) in densities.outer_iter_mut().enumerate() {
        context.check()?;
        let cells = cells_around(i);
        for (density, &class) in row.iter_mut().zip(asked.row(i)) {
            let read = |&(cell, share)| Some(histograms.get(&key(class, cell))? * share);
            *density = cells.iter().filter_map(read).sum();
        }
    }
    Ok(densities)
}

/// The 8 cells around a point, and their trilinear shares. Each axis takes 10 bits of a cell.
fn corners(point: [f64; 3]) -> [(u32, f64); 8] {
    let point = point.map(|value| value.clamp(-510.0, 510.0) + 512.0);
    std::array::from_fn(|corner| {
        (0..3).fold((0, 1.0), |(cell, share), axis| {
            let index = point[axis] as u32 + (corner as u32 >> axis & 1);
            (cell << 10 | index, share * (1.0 - (point[axis] - f64::from(index)).abs()))
        })
    })
}
