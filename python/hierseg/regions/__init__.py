"""Measurements of the regions of any label image."""

from hierseg.regions.sums import renumbered
from hierseg.regions.table import BOX_COLUMNS, Table, region_table

__all__ = ["BOX_COLUMNS", "Table", "region_table", "renumbered"]
