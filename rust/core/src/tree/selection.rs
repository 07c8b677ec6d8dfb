//! The disjoint nodes of a forest whose gains add up to the most, by dynamic programming.

use crate::{Result, ensure};

/// For each node, the chosen node that holds it, or -1. Nodes precede their parents, and a root
/// is its own.
///
/// Only nodes of positive gain are chosen. A node wins a tie with the best choice below it.
pub fn best_disjoint(parents: &[i32], gains: &[f64]) -> Result<Vec<i32>> {
    let n_nodes = parents.len();
    ensure!(
        gains.len() == n_nodes && gains.iter().all(|gain| gain.is_finite()),
        "each node needs a finite gain"
    );
    let mut best_below = vec![0.0; n_nodes];
    for (node, &parent) in parents.iter().enumerate() {
        let parent = parent as usize;
        ensure!((node..n_nodes).contains(&parent), "node {node} must precede its parent");
        if parent != node {
            best_below[parent] += gains[node].max(best_below[node]);
        }
    }
    let mut holders = vec![-1; n_nodes];
    for node in (0..n_nodes).rev() {
        let above = holders[parents[node] as usize];
        let wins = gains[node] > 0.0 && gains[node] >= best_below[node];
        holders[node] = if above < 0 && wins { node as i32 } else { above };
    }
    Ok(holders)
}

/// Numbers the chosen nodes from 1, in the order of their first leaves. Returns them, and for each
/// basin label the number of the one that holds it, or 0.
pub fn numbered(holders: &[i32], n_leaves: usize) -> Result<(Vec<i32>, Vec<i32>)> {
    ensure!(n_leaves <= holders.len(), "there are more leaves than nodes");
    let (mut nodes, mut numbers) = (Vec::new(), vec![0; holders.len()]);
    let table = std::iter::once(&-1).chain(&holders[..n_leaves]).map(|&holder| {
        let Some(number) = numbers.get_mut(holder as usize) else { return 0 };
        if *number == 0 {
            nodes.push(holder);
            *number = nodes.len() as i32;
        }
        *number
    });
    let table = table.collect();
    Ok((nodes, table))
}
