//! The edges of graphs, as pairs of nodes.

use crate::{Result, ensure};

/// Two leaves of a tree, or nodes of a graph. Leaf `i` is the basin labelled `i + 1`.
pub type Pair = [u32; 2];

/// Checks that `pairs` name two different nodes each, out of `n_nodes`.
pub fn ensure_pairs(pairs: &[Pair], n_nodes: usize) -> Result<()> {
    ensure!(n_nodes < 1 << 30, "{n_nodes} regions are too many");
    let is_valid = |&[a, b]: &Pair| (a != b) & (a.max(b) < n_nodes as u32);
    let are_valid = pairs.iter().fold(true, |all, pair| all & is_valid(pair));
    ensure!(are_valid, "each pair must name two of the {n_nodes} regions");
    Ok(())
}

/// One integer for an unordered pair, which hashes faster than two.
#[inline]
pub fn pair_key([a, b]: Pair) -> u64 {
    u64::from(a.min(b)) << 32 | u64::from(a.max(b))
}
