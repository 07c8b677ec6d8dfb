//! The `fragments` kernels.
