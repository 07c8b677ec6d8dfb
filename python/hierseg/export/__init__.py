"""Label images and hierarchies in the forms that other tools take."""

from hierseg.export.coco import to_coco
from hierseg.export.csv_table import write_csv
from hierseg.export.geojson import to_geojson
from hierseg.export.geopackage import write_geopackage
from hierseg.export.geotiff import write_geotiff
from hierseg.export.higra import from_higra, to_higra
from hierseg.export.imagej import write_rois
from hierseg.export.linkage import to_linkage
from hierseg.export.polygons import to_polygons
from hierseg.export.zarr_store import write_zarr

__all__ = [
    "from_higra",
    "to_coco",
    "to_geojson",
    "to_higra",
    "to_linkage",
    "to_polygons",
    "write_csv",
    "write_geopackage",
    "write_geotiff",
    "write_rois",
    "write_zarr",
]
