"""Bhattacharyya active contours (Michailovich, Rathi and Tannenbaum, TIP 2007)."""

from hierseg.methods.active_contour.animation import Animation
from hierseg.methods.active_contour.contour import Contour
from hierseg.methods.active_contour.method import ContourOptions, active_contour
from hierseg.methods.active_contour.starts import box_mask, ellipse_mask

__all__ = ["Animation", "Contour", "ContourOptions", "active_contour", "box_mask", "ellipse_mask"]
