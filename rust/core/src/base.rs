//! What every kernel builds on.

pub mod grid;
pub mod pairs;
mod runtime;
pub mod stencil;
pub mod union_find;

pub use runtime::{Context, Error, Result};
