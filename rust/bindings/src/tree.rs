//! `hierseg._core.tree`

mod forest;
mod linkage;
mod propagate;
mod selection;
mod snap;

#[pyo3::pymodule(submodule, name = "tree")]
pub mod module {
    #[pymodule_export]
    use super::forest::{
        accumulate, contour_map, grown_by, leaf_regions, meeting_joins, node_means, parents,
        spanning_forest,
    };
    #[pymodule_export]
    use super::linkage::{average_linkage, partial_linkage, pool_borders};
    #[pymodule_export]
    use super::propagate::{color_density, min_cut, seed_basins, two_nearest};
    #[pymodule_export]
    use super::selection::best_disjoint;
    #[pymodule_export]
    use super::snap::min_sum;
}
