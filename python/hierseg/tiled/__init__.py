"""Rasters that are larger than memory.

A survey fixes what all tiles share. Each tile is then segmented with a halo around it, and
leaves its *pieces*, the parts of basins that lie inside it, on disk. Only their graph comes
together in memory, where it is sewn at the seams and merged into one tree.
"""

from hierseg._base.extras import needs_extra
from hierseg.hierarchy import TiledHierarchy

with needs_extra("tiled"):
    from hierseg.tiled.segment import segment_tiled

__all__ = ["TiledHierarchy", "segment_tiled"]
