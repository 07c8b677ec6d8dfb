"""Rasters that are larger than memory.

A survey fixes what all tiles share. Each tile is then segmented with a halo around it, and
leaves its *pieces*, the parts of basins that lie inside it, on disk. They are sewn at the
seams and merged in ever larger blocks of tiles, so that only the tree comes together in memory.
"""

from hierseg._base.extras import needs_extra
from hierseg.hierarchy import TiledHierarchy

with needs_extra("tiled"):
    from hierseg.tiled.segment import segment_tiled

__all__ = ["TiledHierarchy", "segment_tiled"]
