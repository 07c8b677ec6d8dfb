"""Measurements of the regions of any label image."""

from hierseg.regions.sums import renumbered
from hierseg.regions.table import Table, box_columns, region_table

__all__ = ["Table", "box_columns", "region_table", "renumbered"]
