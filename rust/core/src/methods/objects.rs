//! The loops over pixels of the objects model.

pub mod resize;
pub mod solids;
pub mod sums;
