//! The `scale` kernels.
