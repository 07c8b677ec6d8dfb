//! The `regions` kernels.
