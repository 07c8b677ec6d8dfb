//! Label images and volumes: making them, their borders, and the measures of their regions.

pub mod arcs;
pub mod borders;
pub mod cracks;
pub mod labels;
pub mod regions;
pub mod resample;
pub mod specks;
pub mod watershed;
