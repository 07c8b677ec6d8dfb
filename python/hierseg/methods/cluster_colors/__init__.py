"""Morphological colour clustering (Géraud, Strub and Darbon, ICIP 2001)."""

from hierseg.methods.cluster_colors.clusters import ColorClusters
from hierseg.methods.cluster_colors.method import cluster_colors

__all__ = ["ColorClusters", "cluster_colors"]
