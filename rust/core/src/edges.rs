//! The `edges` kernels.
