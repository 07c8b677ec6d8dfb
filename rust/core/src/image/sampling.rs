//! Fewer pixels of an image or a mask, none of them averaged.

use ndarray::{Array2, Array3, ArrayView2, ArrayView3, Axis};

use crate::base::grid::{ensure_indexable, row_major};
use crate::{Context, Result, ensure};

/// The pixels of `(C, H, W)` bands at which some `rows` cross some `columns`.
pub fn pick<T: Copy + Default + Send + Sync>(
    bands: ArrayView3<T>,
    rows: &[usize],
    columns: &[usize],
    context: &Context,
) -> Result<Array3<T>> {
    let (count, height, width) = bands.dim();
    let are_inside = rows.iter().all(|&y| y < height) && columns.iter().all(|&x| x < width);
    ensure!(are_inside, "the rows and columns must lie in the image");
    let mut picked = context.zeros((count, rows.len(), columns.len()));
    // Scattered pixels are slow to fetch, so tasks are short.
    let step = context.task_size(picked.len()).div_ceil((count * columns.len()).max(1));
    let strips = picked.axis_chunks_iter_mut(Axis(1), step).zip(rows.chunks(step));
    context.for_each(strips, |(mut strip, rows)| {
        for (band, mut targets) in bands.outer_iter().zip(strip.outer_iter_mut()) {
            for (&y, targets) in rows.iter().zip(targets.outer_iter_mut()) {
                let (row, targets) = (band.row(y), targets.into_slice().expect("it is row-major"));
                targets.iter_mut().zip(columns).for_each(|(target, &x)| *target = row[x]);
            }
        }
    })?;
    Ok(picked)
}

/// A mask at another size, true wherever a pixel covers the centre of a true one, or lies in one.
pub fn cover(mask: ArrayView2<bool>, shape: [usize; 2], context: &Context) -> Result<Array2<bool>> {
    ensure_indexable("mask", mask.shape())?;
    ensure!(shape[0].max(shape[1]) < 1 << 30, "the result is too large");
    ensure_indexable("the result", &shape)?;
    let span = |axis: usize, index: usize| {
        let (from, to) = (mask.shape()[axis], shape[axis]);
        if from < to {
            let nearest = (2 * index + 1) * from / (2 * to);
            return nearest..nearest + 1;
        }
        (2 * index * from + to) / (2 * to)..(2 * (index + 1) * from + to) / (2 * to)
    };
    let columns: Vec<_> = (0..shape[1]).map(|x| span(1, x)).collect();
    let mut covered: Array2<bool> = context.zeros(shape);
    context.for_each(covered.outer_iter_mut().enumerate(), |(y, mut row)| {
        let mut any = vec![false; mask.ncols()];
        for y in span(0, y) {
            any.iter_mut().zip(&*row_major(mask.row(y))).for_each(|(any, is)| *any |= is);
        }
        row.iter_mut().zip(&columns).for_each(|(is, x)| *is = any[x.clone()].contains(&true));
    })?;
    Ok(covered)
}
