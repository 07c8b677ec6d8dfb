"""The result of a segmentation: basins, and the tree in which they merge."""

from hierseg.hierarchy.basins import BasinsInMemory
from hierseg.hierarchy.corrections import Correction
from hierseg.hierarchy.hierarchy import Hierarchy, TiledHierarchy, assemble
from hierseg.hierarchy.pick.picker import Proposal

__all__ = ["BasinsInMemory", "Correction", "Hierarchy", "Proposal", "TiledHierarchy", "assemble"]
