"""Colour conversion of (3, H, W) planes in [0, 1]."""

from hierseg.color.spaces import to_grey, to_lab

__all__ = ["to_grey", "to_lab"]
