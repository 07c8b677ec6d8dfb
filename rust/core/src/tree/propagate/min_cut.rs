//! The minimum cut of a graph, by push and relabel (Goldberg and Tarjan 1988).
//!
//! There are no terminal nodes: a positive excess is a source and a negative one a sink.

use std::collections::VecDeque;

use super::Graph;
use crate::{Context, Result, ensure};

/// Chooses the nodes that maximise the sum of their `gains`, less the weight of the edges that
/// lead to nodes not chosen.
pub fn min_cut(graph: Graph, gains: &[f64], context: &Context) -> Result<Vec<bool>> {
    ensure!(
        gains.len() == graph.n_nodes() && gains.iter().all(|gain| gain.abs() < 1e100),
        "each node needs a finite gain"
    );
    let mut flow = Preflow { graph, excess: gains.to_vec(), levels: vec![0; gains.len()] };
    loop {
        let mut active = flow.measure_levels();
        if active.is_empty() {
            return Ok(flow.levels.iter().map(|&level| level == CUT_OFF).collect());
        }
        // Levels drift from the true distances, so they are measured afresh every so often.
        for _ in 0..gains.len() {
            context.check()?;
            let Some(node) = active.pop_front() else { break };
            flow.discharge(node, &mut active);
        }
    }
}

/// The level of a node from which no sink can be reached.
const CUT_OFF: u32 = u32::MAX;

struct Preflow {
    /// Its weights are the capacities that remain.
    graph: Graph,
    excess: Vec<f64>,
    /// For each node, at most the number of steps to a sink.
    levels: Vec<u32>,
}

impl Preflow {
    /// Makes the levels exact, and returns the sources that reach a sink, the farthest first.
    fn measure_levels(&mut self) -> VecDeque<usize> {
        let mut reached = Vec::from_iter((0..self.excess.len()).filter(|&n| self.excess[n] < 0.0));
        self.levels.fill(CUT_OFF);
        reached.iter().for_each(|&sink| self.levels[sink] = 0);
        let mut next = 0;
        while let Some(&node) = reached.get(next) {
            next += 1;
            for arc in &self.graph.arcs[self.graph.arcs_from(node)] {
                let other = arc.head as usize;
                if self.levels[other] == CUT_OFF && self.graph.arcs[arc.twin as usize].weight > 0.0
                {
                    self.levels[other] = self.levels[node] + 1;
                    reached.push(other);
                }
            }
        }
        reached.into_iter().rev().filter(|&node| self.excess[node] > 0.0).collect()
    }

    /// Pushes a node's excess downhill. If some is left, lifts the node and queues it again.
    fn discharge(&mut self, node: usize, active: &mut VecDeque<usize>) {
        let mut lowest = CUT_OFF;
        for index in self.graph.arcs_from(node) {
            let arc = self.graph.arcs[index];
            let other = arc.head as usize;
            if arc.weight == 0.0 {
                continue;
            } else if self.levels[other] >= self.levels[node] {
                lowest = lowest.min(self.levels[other]);
                continue;
            }
            let amount = arc.weight.min(self.excess[node]);
            self.graph.arcs[index].weight -= amount;
            self.graph.arcs[arc.twin as usize].weight += amount;
            self.excess[node] -= amount;
            let was_idle = self.excess[other] <= 0.0;
            self.excess[other] += amount;
            if was_idle && self.excess[other] > 0.0 {
                active.push_back(other);
            }
            if self.excess[node] == 0.0 {
                return;
            }
        }
        self.levels[node] = lowest.saturating_add(1);
        if lowest != CUT_OFF {
            active.push_back(node);
        }
    }
}
