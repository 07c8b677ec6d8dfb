"""The merge tree of a hierarchy, its nodes, and what tools need of a tree over basins."""

from hierseg.tree.forest import Tree

__all__ = ["Tree"]
