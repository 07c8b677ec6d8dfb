//! Kernels from planes of values to planes of values.

pub mod blocks;
pub mod color;
pub mod filters;
pub mod mirror;
pub mod network;
pub mod pointwise;
pub mod resize;
pub mod sampling;
pub mod values;
pub mod windows;
