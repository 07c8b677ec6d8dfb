//! The loops of hierseg over pixels and graph edges.
//!
//! Arrays are indexed `(plane, row, column)` and may have any strides. No result depends on the
//! number of threads, and bad arguments give an [`Error`], never a panic.
//!
//! The modules are layers, and each uses only those before it: [`base`], [`image`],
//! [`partition`], [`tree`], [`contours`], [`methods`], [`benchmark`].

pub mod base;
pub mod benchmark;
pub mod contours;
pub mod image;
pub mod methods;
pub mod partition;
pub mod tree;

pub use base::{Context, Error, Result};
