"""What microscopes and slide scanners record in a TIFF: pixel size and channel names."""

import math
import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any
from xml.etree import ElementTree

from hierseg._space import NOWHERE, Place

_UNITS = {
    spelling: unit
    for unit, spellings in {
        "angstrom": r"å \u00c5",
        "nm": "nanometer",
        "um": r"µm μm \u00b5m micron microns micrometer",
        "mm": "millimeter",
        "cm": "centimeter",
        "m": "meter",
    }.items()
    for spelling in spellings.split()
}
# ImageJ gives any photograph with nominal dots per inch the unit "inch".
_NO_UNITS = ("", "pixel", "pixels", "inch", "reference frame")
_SCANNERS = ("bif", "ndpi", "qpi", "scn")  # whose resolution tags are measured, in centimetres


def calibration(spacing: Sequence[float], unit: str | None) -> Place:
    """Return a pixel's size, or nothing if the file holds a stand-in for one."""
    unit = (unit or "").strip()
    if unit.lower() in _NO_UNITS or not all(0 < step < math.inf for step in spacing):
        return NOWHERE
    return Place(spacing=tuple(spacing), unit=_UNITS.get(unit.lower(), unit))


def describe(tiff: Any, series: Any) -> tuple[Place, list[str]]:
    """Return the pixel size of one of tifffile's series, and its channels' names if it has any."""
    across, down = series.keyframe.resolution
    steps = [1 / (dots or math.inf) for dots in (down, across)]
    if series.kind == "ome":
        return _describe_ome(tiff.ome_metadata, tiff.series.index(series))
    if tiff.is_imagej:
        notes = tiff.imagej_metadata or {}
        labels = notes.get("Labels", [])
        # Labels belong to slices, so they name channels only where there is nothing else.
        return calibration(steps, str(notes.get("unit", ""))), (
            [labels] if isinstance(labels, str) else labels
        ) * (notes.get("channels", 1) > 1)
    if series.kind == "lsm":
        return calibration([tiff.lsm_metadata[f"VoxelSize{axis}"] * 1e6 for axis in "YX"], "um"), []
    if series.kind == "svs" and (size := re.search(r"MPP = ([\d.]+)", series.keyframe.description)):
        return calibration([float(size[1])] * 2, "um"), []
    if series.kind in _SCANNERS and series.keyframe.resolutionunit == 3:
        return calibration([step * 1e4 for step in steps], "um"), []
    return NOWHERE, []


def _describe_ome(xml: str, index: int) -> tuple[Place, list[str]]:
    pixels = ElementTree.fromstring(xml).findall("{*}Image/{*}Pixels")[index]
    steps = [float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "YX"]
    unit, other = (pixels.get(f"PhysicalSize{axis}Unit", "um") for axis in "YX")
    names = [channel.get("Name", "") for channel in pixels.iterfind("{*}Channel")]
    return calibration(steps, unit) if unit == other else NOWHERE, names


def ome_siblings(xml: str | None, path: Path) -> list[Path]:
    """List the other files in which an OME-TIFF says that its planes lie, existing or not."""
    try:
        root = ElementTree.fromstring(xml or "<none/>")
    except ElementTree.ParseError:  # tifffile then reads it as a plain TIFF
        return []
    others = (item for item in root.iterfind(".//{*}UUID") if item.text != root.get("UUID"))
    names = sorted({item.get("FileName", path.name) for item in others} - {path.name})
    for name in names:
        if PurePath(name).anchor or ".." in PurePath(name).parts:
            raise ValueError(f"it names the file {name}, which lies outside its folder")
    return [path.resolve().parent / name for name in names]
