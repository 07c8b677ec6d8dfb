//! The `pb_lite` kernels.
