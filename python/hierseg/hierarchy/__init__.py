"""The result of a segmentation: basins, and the tree in which they merge."""

from hierseg.hierarchy.hierarchy import Hierarchy

__all__ = ["Hierarchy"]
