//! The best figure-ground labelling of a forest (Borenstein, Sharon and Ullman 2004).
//!
//! Each node is figure or ground. Calling node `i` ground costs `evidence[i]` more than calling it
//! figure, and giving it another label than its parent costs `ties[i]`. With two labels a min-sum
//! message is one number, the difference of its two costs, and an edge clamps it to the tie.

use crate::{Result, ensure};

pub struct Labelling {
    /// A labelling of least cost. Where both labels do equally well, a node follows its parent,
    /// and a root is ground.
    pub is_figure: Vec<bool>,
    /// The least total cost with the node as ground, less that with the node as figure.
    pub margins: Vec<f64>,
}

/// Solves exactly, in one pass up and one down. Nodes precede their parents; a root is its own.
pub fn min_sum(parents: &[i32], evidence: &[f64], ties: &[f64]) -> Result<Labelling> {
    let n_nodes = parents.len();
    ensure!(
        evidence.len() == n_nodes && evidence.iter().all(|value| value.is_finite()),
        "each node needs finite evidence"
    );
    ensure!(
        ties.len() == n_nodes && ties.iter().all(|&tie| tie >= 0.0),
        "each node needs a tie that is not negative"
    );
    let across = |node: usize, message: f64| message.clamp(-ties[node], ties[node]);
    let mut margins = evidence.to_vec();
    for (node, &parent) in parents.iter().enumerate() {
        let parent = parent as usize;
        ensure!((node..n_nodes).contains(&parent), "node {node} must precede its parent");
        if parent != node {
            margins[parent] += across(node, margins[node]);
        }
    }
    let mut is_figure = vec![false; n_nodes];
    for node in (0..n_nodes).rev() {
        let (parent, below) = (parents[node] as usize, margins[node]);
        let is_free = parent == node || below.abs() > ties[node];
        is_figure[node] = if is_free { below > 0.0 } else { is_figure[parent] };
        if parent != node {
            margins[node] += across(node, margins[parent] - across(node, below));
        }
    }
    Ok(Labelling { is_figure, margins })
}
