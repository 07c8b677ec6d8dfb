//! Binary forests over basins, given as a sequence of joins.
//!
//! Join `j` is a pair of leaves. It merges the two regions that hold them into node
//! `n_leaves + j`. A root is its own parent, and every other node precedes its parent.

use ndarray::{Array2, ArrayView2, Axis};

use crate::base::grid::row_major;
use crate::base::pairs::{Pair, ensure_pairs};
use crate::base::union_find::UnionFind;
use crate::{Context, Result, ensure};

/// The parent of each node.
pub fn parents(n_leaves: usize, joins: &[Pair]) -> Result<Vec<i32>> {
    ensure_pairs(joins, n_leaves)?;
    let mut parents: Vec<i32> = (0..(n_leaves + joins.len()) as i32).collect();
    let mut regions = UnionFind::new(n_leaves);
    let mut tops: Vec<usize> = (0..n_leaves).collect();
    for (node, join) in (n_leaves..).zip(joins) {
        let [a, b] = join.map(|leaf| regions.find(leaf));
        ensure!(regions.unite(a, b), "join {} stays inside one region", node - n_leaves);
        for side in [a, b] {
            parents[std::mem::replace(&mut tops[side as usize], node)] = node as i32;
        }
    }
    Ok(parents)
}

/// Maps each basin label to the region, numbered from 1, that holds it after `joins`; 0 stays 0.
pub fn leaf_regions(n_leaves: usize, joins: &[Pair]) -> Result<Vec<i32>> {
    ensure_pairs(joins, n_leaves)?;
    let mut regions = UnionFind::new(n_leaves + 1);
    for &[a, b] in joins {
        regions.unite(a + 1, b + 1);
    }
    Ok(regions.into_labels(|label| label > 0))
}

/// Marks the pairs that link two regions when taken in order (Kruskal).
pub fn spanning_forest(n_leaves: usize, pairs: &[Pair]) -> Result<Vec<bool>> {
    ensure_pairs(pairs, n_leaves)?;
    let mut regions = UnionFind::new(n_leaves);
    Ok(pairs.iter().map(|&[a, b]| regions.unite(a, b)).collect())
}

/// Folds `(nodes, C)` values upwards: each row is combined with those of all nodes below it.
pub fn accumulate(
    parents: &[i32],
    values: ArrayView2<f64>,
    combine: impl Fn(f64, f64) -> f64,
) -> Result<Array2<f64>> {
    ensure!(values.nrows() == parents.len(), "values need a row for each node");
    let (shape, mut totals) = (values.dim(), row_major(values).into_owned());
    for (node, &parent) in parents.iter().enumerate() {
        let parent = parent as usize;
        ensure!((node..parents.len()).contains(&parent), "node {node} must precede its parent");
        if parent != node {
            let (below, above) = totals.split_at_mut(parent * shape.1);
            for (total, &part) in above.iter_mut().zip(&below[node * shape.1..][..shape.1]) {
                *total = combine(*total, part);
            }
        }
    }
    Ok(Array2::from_shape_vec(shape, totals).expect("a row for each node"))
}

/// For each join of a valid forest, the sums of the `values` of the leaves under it.
pub fn join_sums<const N: usize>(
    parents: &[i32],
    n_leaves: usize,
    values: impl Fn(usize) -> [f64; N],
) -> Vec<[f64; N]> {
    let mut sums = vec![[0.0; N]; parents.len() - n_leaves];
    add_upwards(parents, values, &mut sums);
    sums
}

/// Adds to the `sums` of each join those of all joins under it, and the `values` of the leaves.
pub fn add_upwards<const N: usize>(
    parents: &[i32],
    values: impl Fn(usize) -> [f64; N],
    sums: &mut [[f64; N]],
) {
    let n_leaves = parents.len() - sums.len();
    for (node, &parent) in parents.iter().enumerate().filter(|&(a, &b)| a != b as usize) {
        let part = node.checked_sub(n_leaves).map_or_else(|| values(node), |join| sums[join]);
        sums[parent as usize - n_leaves].iter_mut().zip(part).for_each(|(sum, one)| *sum += one);
    }
}

/// The `(nodes, C)` means in each node, given the leaves' `(leaves, C)` sums and their areas.
pub fn node_means(
    parents: &[i32],
    sums: ArrayView2<f64>,
    areas: &[f64],
    context: &Context,
) -> Result<Array2<f32>> {
    let (n_leaves, n_columns) = sums.dim();
    ensure!(areas.len() == n_leaves && n_leaves <= parents.len(), "each leaf needs sums and area");
    let is_valid = |(node, &parent): (usize, &i32)| {
        (parent as usize == node) | (node.max(n_leaves)..parents.len()).contains(&(parent as usize))
    };
    ensure!(parents.iter().enumerate().all(is_valid), "each node must precede its parent");
    let of_leaf = |leaf: usize, column: usize| *sums.get((leaf, column)).unwrap_or(&areas[leaf]);
    let of_joins = context
        .map(0..=n_columns, |column| join_sums(parents, n_leaves, |at| [of_leaf(at, column)]))?;
    let total = |node: usize, column: usize| match node.checked_sub(n_leaves) {
        Some(join) => of_joins[column][join][0],
        None => of_leaf(node, column),
    };
    let (mut means, step) =
        (context.zeros((parents.len(), n_columns)), context.batch_size(parents.len()));
    let batches = means.axis_chunks_iter_mut(Axis(0), step).zip((0..).step_by(step));
    context.for_each(batches, |(mut means, first)| {
        for ((row, column), mean) in means.indexed_iter_mut() {
            *mean = (total(first + row, column) / total(first + row, n_columns)) as f32;
        }
    })?;
    Ok(means)
}

/// Finds the join at which two leaves meet, in O(log n) steps however deep the tree is.
///
/// It is a union-find by size that keeps its history: each link records the join that made it.
pub struct Meetings {
    /// For each leaf, the leaf that it was linked under and when.
    links: Vec<(u32, u32)>,
}

impl Meetings {
    const NEVER: u32 = u32::MAX;

    pub fn new(n_leaves: usize, joins: &[Pair]) -> Result<Self> {
        ensure_pairs(joins, n_leaves)?;
        let mut links = vec![(0, Self::NEVER); n_leaves];
        let mut sizes = vec![1_u32; n_leaves];
        for (time, join) in (0..).zip(joins) {
            let [a, b] = join.map(|mut leaf| {
                while links[leaf as usize].1 != Self::NEVER {
                    leaf = links[leaf as usize].0;
                }
                leaf as usize
            });
            if a != b {
                let (small, large) = if sizes[a] < sizes[b] { (a, b) } else { (b, a) };
                links[small] = (large as u32, time);
                sizes[large] += sizes[small];
            }
        }
        Ok(Self { links })
    }

    pub fn n_leaves(&self) -> usize {
        self.links.len()
    }

    /// The join that first puts two different leaves in one region, if any does.
    #[inline]
    pub fn join_of(&self, [mut a, mut b]: Pair) -> Option<usize> {
        loop {
            if self.links[a as usize].1 > self.links[b as usize].1 {
                (a, b) = (b, a);
            }
            let (above, time) = self.links[a as usize];
            if time == Self::NEVER {
                return None;
            } else if above == b {
                return Some(time as usize);
            }
            a = above;
        }
    }
}

/// For each pair of different leaves, the join at which they meet, or -1.
pub fn meeting_joins(
    n_leaves: usize,
    joins: &[Pair],
    pairs: &[Pair],
    context: &Context,
) -> Result<Vec<i32>> {
    ensure_pairs(pairs, n_leaves)?;
    let meetings = Meetings::new(n_leaves, joins)?;
    let join_of = |index: usize| meetings.join_of(pairs[index]).map_or(-1, |join| join as i32);
    Ok(context.tabulate(pairs.len(), join_of))
}

#[cfg(test)]
mod tests {
    use super::*;

    const JOINS: [Pair; 3] = [[0, 1], [2, 3], [1, 2]];

    #[test]
    fn joins_give_a_forest() {
        assert_eq!(parents(5, &JOINS), Ok(vec![5, 5, 6, 6, 4, 7, 7, 7]));
        assert!(parents(3, &[[0, 1], [1, 0]]).is_err());
    }

    #[test]
    fn leaves_meet_at_their_lowest_common_ancestor() {
        let joins = meeting_joins(5, &JOINS, &[[3, 2], [0, 3], [0, 4]], &Context::default());
        assert_eq!(joins, Ok(vec![1, 2, -1]));
    }
}
