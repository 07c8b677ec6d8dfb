//! Searches among the ancestors of nodes, in O(log n) steps however deep the tree is.

use ndarray::Array2;

use crate::{Context, Result, ensure};

/// For each of the `factors` and each of the `nodes`, its first ancestor of so many times its area,
/// or its root. Nodes precede their parents, a root is its own, and areas never fall on the way up.
pub fn grown_by(
    parents: &[i32],
    areas: &[i64],
    nodes: &[i64],
    factors: &[f64],
    context: &Context,
) -> Result<Array2<i64>> {
    ensure!(areas.len() == parents.len(), "each node needs an area");
    ensure!(nodes.iter().all(|&node| (node as usize) < parents.len()), "there is no such node");
    let jumps = jumps(parents)?;
    let ancestors = context.tabulate(factors.len() * nodes.len(), |index| {
        let mut node = nodes[index % nodes.len()] as usize;
        let goal = factors[index / nodes.len()] * areas[node] as f64;
        let is_short = |node: usize| (areas[node] as f64) < goal;
        loop {
            let (parent, far) = (parents[node] as usize, jumps[node].0 as usize);
            if parent == node || !is_short(parent) {
                return parent as i64;
            }
            node = if is_short(far) { far } else { parent };
        }
    });
    Ok(Array2::from_shape_vec((factors.len(), nodes.len()), ancestors).expect("one for each pair"))
}

/// An ancestor of each node, and how many steps up it is (Myers 1983).
///
/// Where a parent's jump and the next are of one length, its children's jump covers both.
fn jumps(parents: &[i32]) -> Result<Vec<(u32, u32)>> {
    let mut jumps = vec![(0, 0); parents.len()];
    for (node, &parent) in parents.iter().enumerate().rev() {
        let parent = parent as usize;
        ensure!((node..parents.len()).contains(&parent), "node {node} must precede its parent");
        let (first, second) = (jumps[parent], jumps[jumps[parent].0 as usize]);
        jumps[node] = match first.1 == second.1 {
            _ if parent == node => (node as u32, 0),
            true => (second.0, 2 * first.1 + 1),
            false => (parent as u32, 1),
        };
    }
    Ok(jumps)
}
