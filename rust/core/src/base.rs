//! What every kernel builds on.

pub mod byte_products;
pub mod grid;
pub mod pairs;
pub mod pool;
mod runtime;
pub mod stencil;
pub mod strips;
pub mod tasks;
pub mod union_find;

pub use runtime::{Context, Error, Result};
