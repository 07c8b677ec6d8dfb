//! The `swa` kernels.
