"""The size distribution of a table of objects: its percentiles, and a plot in SVG.

Objects that touch the frame are left out, since a part of them is missing.
"""

import csv
import html
import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from hierseg._base.types import Doubles
from hierseg._space.units import conversion
from hierseg.export.csv_table import write_csv

FILES = ("sizes.csv", "sizes.svg")

_SIZES = {"equivalent_diameter": "Equivalent diameter", "minor_axis": "Minor axis (b axis)"}
_COLORS = {"number": "#0072b2", "area": "#d55e00", "volume": "#d55e00"}
_PERCENTS = (16, 50, 84)
_COLUMNS = ("image", "page", "size", "by", "unit", "count", *(f"D{p}" for p in _PERCENTS))
_MAX_SIZE = 1e100
_PANEL = 460, 400
_LEFT, _TOP, _WIDTH, _HEIGHT = 60, 40, 370, 240  # of the axes in a panel
_CURVE = np.linspace(0, 100, 2 * _HEIGHT + 1)

Sample = Doubles  # a row for each object: its area or volume, then its `_SIZES`
Measure = tuple[str, str]  # a unit, and "area" or "volume"
Source = tuple[str, str, Measure]  # an image and its page


def write_sizes(found: dict[Source, Sample], folder: Path) -> None:
    """Write `FILES` for a table. Pixels are not pooled with lengths, nor areas with volumes."""
    images = dict(_in_common_units(found))
    parts = defaultdict(list)
    for (_, _, unit), sample in images.items():
        parts[unit].append(sample)
    units = {unit: np.vstack(samples) for unit, samples in parts.items()}
    samples = {("", "", unit): sample for unit, sample in units.items()} | images
    rows = [
        (image, page, size, by, unit, len(sample), *_percentiles(sample, size, by, _PERCENTS))
        for (image, page, (unit, weight)), sample in samples.items()
        for size in _SIZES
        for by in ("number", weight)
    ]
    table = {name: np.array([row[i] for row in rows]) for i, name in enumerate(_COLUMNS)}
    if not any(table["page"]):
        del table["page"]
    write_csv(folder / FILES[0], table)
    if units:
        (folder / FILES[1]).write_text("\n".join(_plot(units)), encoding="utf-8")


def read_samples(objects: Path) -> dict[Source, Sample]:
    """Gather the whole objects of each image, page and unit."""
    found: dict[Source, array[float]] = defaultdict(lambda: array("d"))
    with objects.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["touches_frame"] == "False":
                weight = "volume" if row.get("volume") else "area"
                is_physical = row.get(f"physical_{weight}")
                prefix, unit = ("physical_", row["unit"]) if is_physical else ("", "px")
                values = [float(row[prefix + name]) for name in (weight, *_SIZES)]
                if not all(0 <= value < _MAX_SIZE for value in values):
                    raise ValueError(f"an object of {row['image']} has the sizes {values}")
                found[row["image"], row.get("page", ""), (unit, weight)].extend(values)
    return {key: np.reshape(values, (-1, 1 + len(_SIZES))) for key, values in found.items()}


def _in_common_units(images: dict[Source, Sample]) -> Iterator[tuple[Source, Sample]]:
    """Give each sample the first unit that it can be converted to."""
    units = dict.fromkeys(unit for _, _, (unit, _) in images)
    for (image, page, (unit, weight)), sample in images.items():
        powers = np.array([3 if weight == "volume" else 2] + [1] * len(_SIZES))
        for target in units:
            with suppress(ValueError):  # pixels, or a unit that we do not know
                factors = conversion(unit, target) ** powers
                break
        yield (image, page, (target, weight)), sample * factors


def _percentiles(sample: Sample, size: str, by: str, percents: Iterable[float]) -> Doubles:
    """Return the least sizes that so many percent of the objects, or of their area, do not pass."""
    sizes, weights = sample[:, 1 + list(_SIZES).index(size)], sample[:, 0]
    return np.percentile(
        sizes, list(percents), method="inverted_cdf", weights=None if by == "number" else weights
    )


def _plot(units: dict[Measure, Sample]) -> Iterator[str]:
    width, height = _PANEL[0] * len(_SIZES), _PANEL[1] * len(units)
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">'
    )
    yield f'<rect width="{width}" height="{height}" fill="white"/>'
    for row, (unit, sample) in enumerate(units.items()):
        for column, size in enumerate(_SIZES):
            left, top = column * _PANEL[0] + _LEFT, row * _PANEL[1] + _TOP
            yield from (f'<g transform="translate({left} {top})">', *_panel(sample, size, *unit))
            yield "</g>"
    yield "</svg>"


def _panel(sample: Sample, size: str, unit: str, weight: str) -> Iterator[str]:
    """Draw the cumulative curves over a logarithmic axis, with their percentiles beneath."""
    curves = {by: _percentiles(sample, size, by, _CURVE) for by in ("number", weight)}
    greatest = curves["number"][-1] or 1
    least = max(curves["number"][0], greatest / 1e4)  # a line of pixels has no minor axis
    low, high = least / 1.5, greatest * 1.5

    def point(value: float, percent: float) -> tuple[float, float]:
        share = math.log(max(value, low) / low, high / low)
        return round(_WIDTH * share, 1), round(_HEIGHT * (1 - percent / 100), 1)

    for tick in _ticks(low, high):
        yield _line([point(tick, 0), point(tick, 100)], "#ddd")
        yield _text(point(tick, 0)[0], _HEIGHT + 18, f"{tick:g}")
    for percent in (0, *_PERCENTS, 100):
        yield _line([point(low, percent), point(high, percent)], "#ddd")
        yield _text(-8, point(low, percent)[1] + 4, f"{percent}%", anchor="end")
    yield f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="none" stroke="#444"/>'
    yield _text(_WIDTH / 2, -14, f"Percent finer, of {len(sample):,} whole objects")
    yield _text(_WIDTH / 2, _HEIGHT + 40, _SIZES[size] + (f", {unit}" if unit else ""))
    for row, by in enumerate(curves):
        color = _COLORS[by]
        yield _line(map(point, curves[by], _CURVE), color, width=2)
        yield _text(0, baseline := _HEIGHT + 72 + 22 * row, f"by {by}", color, "start")
        marks = zip(_percentiles(sample, size, by, _PERCENTS), _PERCENTS, strict=True)
        for column, (value, percent) in enumerate(marks):
            x, y = point(value, percent)
            shown = np.format_float_positional(value, 3, fractional=False, trim="-")
            yield f'<circle cx="{x}" cy="{y}" r="4" fill="{color}"/>'
            yield _text(85 + 100 * column, baseline, f"D{percent} = {shown}", color, "start")


def _ticks(low: float, high: float) -> list[float]:
    span = high / low
    digits = (1,) if span > 500 else (1, 2, 5) if span > 12 else (1, 1.5, 2, 3, 4, 5, 7)
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    return [tick for power in decades for n in digits if low <= (tick := n * 10.0**power) <= high]


def _line(points: Iterable[tuple[float, float]], color: str, width: int = 1) -> str:
    path = " ".join(f"{x},{y}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{color}" stroke-width="{width}"/>'


def _text(x: float, y: float, text: str, color: str = "#222", anchor: str = "middle") -> str:
    shown = html.escape("".join(filter(str.isprintable, text)))
    return f'<text x="{x}" y="{y}" fill="{color}" text-anchor="{anchor}">{shown}</text>'
