//! The loops of hierseg over pixels and graph edges.
//!
//! Arrays are indexed `(row, column)` and may have any strides. No result depends on the number
//! of threads, and bad arguments give an [`Error`], never a panic.

pub mod active_contour;
pub mod arcs;
pub mod borders;
pub mod cluster_colors;
pub mod cues;
pub mod evaluate;
pub mod filters;
pub mod fragments;
pub mod grid;
pub mod labels;
pub mod merge;
pub mod network;
pub mod pb_lite;
pub mod propagate;
pub mod regions;
pub mod ridges;
mod runtime;
pub mod scale;
pub mod snap;
pub mod spectral;
pub mod stencil;
pub mod swa;
pub mod textons;
pub mod tree;
pub mod union_find;
pub mod watershed;

pub use runtime::{Context, Error, Result};
