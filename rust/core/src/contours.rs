//! The stages from an image to the strength of its boundaries.

pub mod cues;
pub mod ridges;
pub mod spectral;
pub mod textons;
