"""What microscopes and slide scanners record in a TIFF: pixel size and channel names."""

import html
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any
from xml.etree import ElementTree

from hierseg._space import NOWHERE, Place
from hierseg._space.units import as_unit, conversion
from hierseg.io.plane import check_page_count

# ImageJ gives any photograph with nominal dots per inch the unit "inch".
_NO_UNITS = ("", "pixel", "pixels", "inch", "reference frame")
_NO_UUID = "00000000-0000-0000-0000-000000000000"  # a random one would change the file each time
_SCANNERS = ("bif", "ndpi", "qpi", "scn")  # whose resolution tags are measured, in centimetres


def calibration(spacing: Sequence[float], unit: str | None) -> Place:
    """Return a pixel's size, or nothing if the file holds a stand-in for one."""
    unit = (unit or "").strip()
    if unit.lower() not in _NO_UNITS:
        with suppress(ValueError):
            return Place(spacing=tuple(spacing), unit=as_unit(unit))
    return NOWHERE


def in_unit_of(place: Place, step: float, unit: str | None) -> float | None:
    """Return the distance between planes in the unit of the pixels' size, if both are known."""
    depth = calibration([abs(float(step))] * 2, unit)
    with suppress(ValueError):  # a unit that we do not know
        if depth.spacing and depth.unit and place.unit:
            return depth.spacing[0] * conversion(depth.unit, place.unit)
    return None


def depth_step(tiff: Any, series: Any, place: Place) -> float | None:
    """Return the distance between the planes of one of tifffile's series."""
    if series.kind == "ome":
        pixels = _ome_pixels(tiff.ome_metadata, tiff.series.index(series))
        step, unit = pixels.get("PhysicalSizeZ", 0), pixels.get("PhysicalSizeZUnit", "um")
        return in_unit_of(place, float(step), unit)
    if tiff.is_imagej:
        notes = tiff.imagej_metadata or {}
        step = notes.get("spacing", int("Z" in series.axes))  # ImageJ leaves out a step of 1
        is_number = isinstance(step, int | float)
        return in_unit_of(place, step, notes.get("zunit", place.unit)) if is_number else None
    if series.kind == "lsm":
        return in_unit_of(place, tiff.lsm_metadata["VoxelSizeZ"], "m")
    return None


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


def _ome_pixels(xml: str, index: int) -> ElementTree.Element:
    return ElementTree.fromstring(xml).findall("{*}Image/{*}Pixels")[index]


def _describe_ome(xml: str, index: int) -> tuple[Place, list[str]]:
    pixels = _ome_pixels(xml, index)
    steps = [float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "YX"]
    unit, other = (pixels.get(f"PhysicalSize{axis}Unit", "um") for axis in "YX")
    names = [channel.get("Name", "") for channel in pixels.iterfind("{*}Channel")]
    return calibration(steps, unit) if unit == other else NOWHERE, names


def ome_description(place: Place, shape: tuple[int, ...], dtype: str) -> str:
    """Describe a plane or a volume, in ASCII, as the first page of an OME-TIFF does."""
    from tifffile import OmeXml

    unit = html.escape({"um": "µm", "angstrom": "Å"}.get(place.unit or "", place.unit or "pixel"))
    sizes: dict[str, Any] = {}
    axes, (depth, height, width) = "ZYX"[-len(shape) :], (1, *shape)[-3:]
    for axis, step in zip(axes[::-1], (place.spacing or ())[::-1], strict=False):
        sizes |= {f"PhysicalSize{axis}": step, f"PhysicalSize{axis}Unit": unit}
    xml = OmeXml(UUID=_NO_UUID)
    xml.addimage(dtype, shape, (depth, 1, 1, height, width, 1), axes=axes, **sizes)
    return xml.tostring(declaration=True).encode("ascii", "xmlcharrefreplace").decode()


def ome_siblings(xml: str | None, path: Path) -> list[Path]:
    """List the other files in which an OME-TIFF says that its planes lie, existing or not."""
    try:
        root = ElementTree.fromstring(xml or "<none/>")
    except ElementTree.ParseError:  # tifffile then reads it as a plain TIFF
        return []
    check_page_count(sum(_declared_planes(root)))  # tifffile lists them all, found or not
    others = (item for item in root.iterfind(".//{*}UUID") if item.text != root.get("UUID"))
    names = sorted({item.get("FileName", path.name) for item in others} - {path.name})
    for name in names:
        if PurePath(name).anchor or ".." in PurePath(name).parts:
            raise ValueError(f"it names the file {name}, which lies outside its folder")
    return [path.resolve().parent / name for name in names]


def _declared_planes(root: ElementTree.Element) -> Iterator[int]:
    """Yield for each image the most planes that its sizes, or its list of pages, claim."""

    def count(element: ElementTree.Element, name: str) -> int:
        with suppress(ValueError):
            return abs(int(element.get(name, 1)))
        return 1

    for pixels in root.iterfind(".//{*}Pixels"):
        runs = pixels.findall("{*}TiffData")
        listed = (count(run, name) for run in runs for name in ("PlaneCount", "NumPlanes"))
        yield max([math.prod(count(pixels, f"Size{axis}") for axis in "ZCT"), *listed])
