//! Kernels from planes of values to planes of values.

pub mod filters;
pub mod network;
