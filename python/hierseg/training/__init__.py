"""Fit a `Model` to images and their segmentations."""

from hierseg.training.fit import train

__all__ = ["train"]
