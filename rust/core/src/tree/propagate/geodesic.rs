//! Shortest paths from the seeds of many classes at once.

use std::collections::BTreeMap;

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
/// Each node has two places, so the time does not grow with the number of classes. Nodes of nearly
/// one distance are visited together, in the order of memory, and again if they come nearer still
/// (Meyer and Sanders's delta-stepping). Dijkstra's order would miss the cache at every node.
pub fn two_nearest(graph: &Graph, seeds: &[i32], context: &Context) -> Result<Vec<[Reach; 2]>> {
    ensure!(seeds.len() == graph.n_nodes(), "each node needs a seed, or 0");
    let mut best = vec![[Reach { class: 0, distance: f32::INFINITY }; 2]; seeds.len()];
    let width = bucket_width(graph);
    let mut buckets: BTreeMap<u64, Vec<(u32, Reach)>> = BTreeMap::new();
    for (node, &class) in (0..).zip(seeds).filter(|&(_, &class)| class != 0) {
        best[node as usize][0] = Reach { class, distance: 0.0 };
        buckets.entry(0).or_default().push((node, best[node as usize][0]));
    }
    while let Some((_, mut bucket)) = buckets.pop_first() {
        context.check()?;
        bucket.sort_unstable_by_key(|&(node, reach)| (node, reach.class));
        bucket.retain(|(node, reach)| best[*node as usize].contains(reach));
        for (node, Reach { class, distance }) in bucket {
            for arc in &graph.arcs[graph.arcs_from(node as usize)] {
                let offer = Reach { class, distance: distance + arc.weight as f32 };
                let places = &mut best[arc.head as usize];
                let place = usize::from(places[0].class != class);
                if offer.distance < places[place].distance {
                    places[place] = offer;
                    if places[1].distance < places[0].distance {
                        places.swap(0, 1);
                    }
                    let index = (offer.distance / width) as u64;
                    buckets.entry(index).or_default().push((arc.head, offer));
                }
            }
        }
    }
    Ok(best)
}

/// A share of the median step, so that few paths take two steps within one bucket.
fn bucket_width(graph: &Graph) -> f32 {
    let sample = graph.arcs.iter().step_by(graph.arcs.len() / 101 + 1);
    let mut weights = Vec::from_iter(sample.map(|arc| arc.weight as f32).filter(|&w| w > 0.0));
    weights.sort_unstable_by(f32::total_cmp);
    weights.get(weights.len() / 2).map_or(1.0, |median| median / 6.0)
}
