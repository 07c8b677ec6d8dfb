//! Kernels that serve one method alone.

pub mod active_contour;
pub mod chooser;
pub mod cluster_colors;
pub mod fragments;
pub mod learned;
pub mod objects;
pub mod pb_lite;
pub mod scoring;
pub mod swa;
