//! The `snap` kernels.
