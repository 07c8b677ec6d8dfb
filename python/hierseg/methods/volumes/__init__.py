"""Volumes: the 2-D networks look along each axis, and the basins merge in 3-D."""

from hierseg.methods.volumes.contours import VolumeContours
from hierseg.methods.volumes.objects import VolumeObjects

__all__ = ["VolumeContours", "VolumeObjects"]
