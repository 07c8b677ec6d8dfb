//! The `propagate` kernels.
