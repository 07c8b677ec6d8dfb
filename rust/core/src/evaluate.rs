//! The `evaluate` kernels.
