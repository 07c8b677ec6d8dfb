"""The result of a segmentation: basins, and the tree in which they merge."""

from hierseg.hierarchy.basins import BasinsInMemory
from hierseg.hierarchy.corrections import Correction
from hierseg.hierarchy.hierarchy import Hierarchy, TiledHierarchy, assemble

__all__ = ["BasinsInMemory", "Correction", "Hierarchy", "TiledHierarchy", "assemble"]
