//! The `cluster_colors` kernels.
