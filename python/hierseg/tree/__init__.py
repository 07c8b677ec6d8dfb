"""The merge tree of a hierarchy, its nodes, and what tools need of a tree over basins."""

from hierseg.tree.forest import Tree
from hierseg.tree.nodes import Node
from hierseg.tree.protocol import BasinTree

__all__ = ["BasinTree", "Node", "Tree"]
