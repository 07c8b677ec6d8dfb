//! The `active_contour` kernels.
