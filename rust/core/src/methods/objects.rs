//! The loops over pixels of the objects model.

pub mod blend;
pub mod solids;
pub mod sums;
