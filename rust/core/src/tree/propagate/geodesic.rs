//! Shortest paths from the seeds of many classes at once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Graph;
use crate::{Context, Result, ensure};

/// How far a node lies from the nearest seed of a class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reach {
    pub class: i32,
    pub distance: f32,
}

/// Each node's nearest class and the runner-up; class 0 at infinity where there is none.
///
/// It is Dijkstra's algorithm with two places at each node, so its time does not grow with the
/// number of classes.
pub fn two_nearest(graph: &Graph, seeds: &[i32], context: &Context) -> Result<Vec<[Reach; 2]>> {
    ensure!(seeds.len() == graph.n_nodes(), "each node needs a seed, or 0");
    let mut best = vec![[Reach { class: 0, distance: f32::INFINITY }; 2]; seeds.len()];
    // Distances are not negative, so they order as their bits do.
    let entry = |node: u32, reach: Reach| {
        Reverse((u64::from(reach.distance.to_bits()) << 32 | u64::from(node), reach.class))
    };
    let mut queue = BinaryHeap::new();
    for (node, &class) in (0..).zip(seeds).filter(|&(_, &class)| class != 0) {
        best[node as usize][0] = Reach { class, distance: 0.0 };
        queue.push(entry(node, best[node as usize][0]));
    }
    while let Some(Reverse((key, class))) = queue.pop() {
        context.check()?;
        let (node, distance) = (key as u32 as usize, f32::from_bits((key >> 32) as u32));
        if !best[node].contains(&Reach { class, distance }) {
            continue;
        }
        for arc in &graph.arcs[graph.arcs_from(node)] {
            let offer = Reach { class, distance: distance + arc.weight as f32 };
            let places = &mut best[arc.head as usize];
            let place = usize::from(places[0].class != class);
            if offer.distance < places[place].distance {
                places[place] = offer;
                if places[1].distance < places[0].distance {
                    places.swap(0, 1);
                }
                queue.push(entry(arc.head, offer));
            }
        }
    }
    Ok(best)
}
