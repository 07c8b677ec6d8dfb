//! A weighted, undirected graph, stored as one list of arcs sorted by their tail.

use std::ops::Range;

use crate::base::pairs::{Pair, ensure_pairs};
use crate::{Result, ensure};

#[derive(Clone, Copy, Default)]
pub(super) struct Arc {
    pub head: u32,
    /// The index of the arc that runs the other way.
    pub twin: u32,
    pub weight: f64,
}

pub struct Graph {
    starts: Vec<usize>,
    pub(super) arcs: Vec<Arc>,
}

impl Graph {
    pub fn new(n_nodes: usize, pairs: &[Pair], weights: &[f64]) -> Result<Self> {
        ensure_pairs(pairs, n_nodes)?;
        ensure!(
            weights.len() == pairs.len() && weights.iter().all(|w| (0.0..1e100).contains(w)),
            "each pair needs a finite weight that is not negative"
        );
        // Count up to where each node's arcs end, then fill backwards to where they start.
        let mut starts = vec![0; n_nodes + 1];
        pairs.as_flattened().iter().for_each(|&node| starts[node as usize] += 1);
        for node in 0..n_nodes {
            starts[node + 1] += starts[node];
        }
        let mut arcs = vec![Arc::default(); 2 * pairs.len()];
        for (&[a, b], &weight) in pairs.iter().zip(weights) {
            let [out, back] = [a, b].map(|node| {
                starts[node as usize] -= 1;
                starts[node as usize]
            });
            arcs[out] = Arc { head: b, twin: back as u32, weight };
            arcs[back] = Arc { head: a, twin: out as u32, weight };
        }
        Ok(Self { starts, arcs })
    }

    pub(super) fn n_nodes(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn arcs_from(&self, node: usize) -> Range<usize> {
        self.starts[node]..self.starts[node + 1]
    }
}
