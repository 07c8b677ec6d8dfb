//! A connected closing that removes the minima which make no class.

use ndarray::{Array3, ArrayView3};

use crate::base::grid::{ensure_indexable, for_each_neighbour, row_major};
use crate::base::union_find::UnionFind;
use crate::{Context, Result, ensure};

/// The water in one valley.
#[derive(Clone, Copy)]
struct Lake {
    floor: f32,
    surface: f32,
    mass: i64,
}

/// Floods each valley until it is `min_depth` deep and covers `min_mass` of `masses`, or spills.
///
/// A valley that spills first is no longer a minimum; the others get a flat floor. Lakes grow by
/// union-find over the elements in rising order (Meijster and Wilkinson 2002).
pub fn fill_minor_valleys(
    landscape: ArrayView3<f32>,
    masses: ArrayView3<i32>,
    min_depth: f32,
    min_mass: i64,
    context: &Context,
) -> Result<Array3<f32>> {
    ensure_indexable("landscape", landscape.shape())?;
    ensure!(masses.dim() == landscape.dim(), "masses must have the shape of the landscape");
    let shape: [usize; 3] = landscape.dim().into();
    let (heights, masses) = (row_major(landscape), row_major(masses));
    // Most of a histogram is one plateau at the top, which needs no flooding.
    let top = heights.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let mut rising: Vec<_> =
        (0..heights.len() as u32).filter(|&e| heights[e as usize] < top).collect();
    rising.sort_by(|&a, &b| heights[a as usize].total_cmp(&heights[b as usize]));

    let is_full = |lake: &Lake, level| level - lake.floor >= min_depth && lake.mass >= min_mass;
    let mut sets = UnionFind::new(heights.len());
    let mut lakes: Vec<Option<Lake>> = vec![None; heights.len()];
    for element in rising {
        context.check()?;
        let level = heights[element as usize];
        let mut own = Lake { floor: level, surface: level, mass: masses[element as usize].into() };
        for_each_neighbour(shape, element as usize, |other| {
            let root = sets.find(other as u32);
            let Some(lake) = lakes[root as usize] else { return };
            if lake.surface < level && is_full(&lake, level) {
                // The shore of a full lake is itself full, so nothing above it is flooded.
                (own.floor, own.mass) = (own.floor.min(lake.floor), own.mass.max(lake.mass));
            } else if sets.unite(root, element) {
                (own.floor, own.mass) =
                    (own.floor.min(lake.floor), own.mass.saturating_add(lake.mass));
                lakes[root as usize] = None;
            }
        });
        own.mass = own.mass.min(min_mass);
        lakes[sets.find(element) as usize] = Some(own);
    }
    let surfaces = (0..heights.len() as u32)
        .map(|element| lakes[sets.find(element) as usize].filter(|lake| is_full(lake, top)))
        .map(|lake| lake.map_or(top, |lake| lake.surface));
    Ok(Array3::from_shape_vec(shape, surfaces.collect()).expect("one height an element"))
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn shallow_and_light_valleys_are_filled() {
        let landscape = array![[[0.0, 5.0, 4.0, 6.0, 1.0, 7.0, 2.0, 9.0]]];
        let masses = array![[[9, 0, 9, 0, 1, 0, 9, 0]]];
        let filled =
            fill_minor_valleys(landscape.view(), masses.view(), 3.0, 5, &Context::default());
        assert_eq!(filled.unwrap(), array![[[0.0, 5.0, 5.0, 6.0, 6.0, 7.0, 2.0, 9.0]]]);
    }
}
