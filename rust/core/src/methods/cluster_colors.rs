//! Colour classes as the valleys of an inverted histogram (Géraud, Strub and Darbon 2001).
//!
//! Images are `(C, H, W)` planes of one to three channels with values in `[0, 1]`. Classes are
//! numbered from 1, and 0 marks a masked pixel.

mod histogram;
mod markov;
mod valleys;

pub use histogram::{MAX_CHANNELS, class_moments, count_cells, histogram_cells};
pub use markov::{Gaussian, relax};
pub use valleys::fill_minor_valleys;
