//! From marked pixels to marked basins.

use std::collections::VecDeque;

use ndarray::{ArrayD, ArrayViewD};
use rustc_hash::FxHashMap;

use crate::base::grid::{for_each_neighbour, row_major};
use crate::base::strips::Layout;
use crate::partition::labels::count_labels;
use crate::{Context, Result, ensure};

/// Basins that hold marks of one class at most.
pub struct Seeded {
    /// The given basins keep their labels, and the parts split off them follow.
    pub basins: ArrayD<i32>,
    /// For each basin, the leaf that it is or came from.
    pub leaves: Vec<i32>,
    /// For each basin, the mark in it, or 0.
    pub marks: Vec<i32>,
}

/// Divides each basin that holds different marks among them, by the distance within the basin.
pub fn seed_basins(
    basins: ArrayViewD<i32>,
    scribbles: ArrayViewD<i32>,
    context: &Context,
) -> Result<Seeded> {
    ensure!(scribbles.dim() == basins.dim(), "scribbles must have the basins' shape");
    let shape = Layout::new("basins", basins.shape(), context)?.shape();
    let n_basins = count_labels(basins.view())?;
    let (given, scribbles) = (row_major(basins.view()), row_major(scribbles));
    let marked = || (0..given.len()).filter(|&pixel| scribbles[pixel] != 0 && given[pixel] != 0);
    let mut labels = given.to_vec();
    let (mut leaves, mut marks) = (Vec::from_iter(0..n_basins as i32), vec![0; n_basins]);
    let mut is_divided = vec![false; n_basins];
    let mut parts = FxHashMap::default();
    for pixel in marked() {
        let (leaf, mark) = (given[pixel] as usize - 1, scribbles[pixel]);
        if marks[leaf] == 0 {
            marks[leaf] = mark;
        } else if marks[leaf] != mark {
            is_divided[leaf] = true;
            labels[pixel] = *parts.entry((leaf, mark)).or_insert_with(|| {
                leaves.push(leaf as i32);
                marks.push(mark);
                marks.len() as i32
            });
        }
    }

    if !parts.is_empty() {
        let mut front =
            VecDeque::from_iter(marked().filter(|&p| is_divided[given[p] as usize - 1]));
        let mut reached = vec![false; given.len()];
        while let Some(pixel) = front.pop_front() {
            context.check()?;
            for_each_neighbour(shape, pixel, |other| {
                if given[other] == given[pixel] && scribbles[other] == 0 && !reached[other] {
                    (labels[other], reached[other]) = (labels[pixel], true);
                    front.push_back(other);
                }
            });
        }
    }
    let basins = ArrayD::from_shape_vec(basins.dim(), labels).expect("one label a pixel");
    Ok(Seeded { basins, leaves, marks })
}
