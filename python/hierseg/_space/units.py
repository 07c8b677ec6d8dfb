"""Units of length, and sizes that are written with one."""

import re

from hierseg._base.checks import as_number

Area = float | str  # in pixels or voxels, or such as "20 um2" or "90 um3"

_UNITS = {  # each one's length in metres, and its other names, of which OME-Zarr's is the last
    "angstrom": (1e-10, ("å", r"\u00c5", "angstrom")),
    "nm": (1e-9, ("nanometer",)),
    "um": (1e-6, ("µm", "μm", r"\u00b5m", "micron", "microns", "micrometer")),
    "mm": (1e-3, ("millimeter",)),
    "cm": (1e-2, ("centimeter",)),
    "m": (1.0, ("metre", "meter")),
    "km": (1e3, ("kilometre", "kilometer")),
    "in": (0.0254, ("inch",)),
    "ft": (0.3048, ("foot",)),
    "us-ft": (1200 / 3937, ("us survey foot",)),
}
_SPELLINGS = {name: unit for unit, (_, names) in _UNITS.items() for name in names}
_NUMBER = r"\s*+((?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)\s*+"  # possessive, to take linear time
_UNIT = r"([^\W\d²³]+(?:-ft)?)"
_AREA = re.compile(rf"{_NUMBER}(?:(ha)|{_UNIT}\^?(?:[2²]|([3³])))\s*")
_LENGTHS = re.compile(rf"{_NUMBER}(?:x{_NUMBER})?(?:x{_NUMBER})?{_UNIT}?\s*")


def as_unit(unit: object) -> str:
    """Spell a unit in the one way that tables do. One that is not known stays as it is."""
    if not isinstance(unit, str):
        raise TypeError(f"unit must be text, such as 'um', not {unit!r}")
    return _SPELLINGS.get(unit.strip().lower(), unit.strip())


def full_name(unit: str) -> str:
    """Spell a unit as OME-Zarr does."""
    return _UNITS[unit][1][-1] if unit in _UNITS else unit


def conversion(unit: str, target: str) -> float:
    """Return the length of one `unit` in another.

    Examples
    --------
    >>> conversion("km", "m")
    1000.0
    """
    if unit == target:
        return 1.0
    if not {unit, target} <= _UNITS.keys():
        raise ValueError(
            f"cannot convert {unit!r} to {target!r}; the known units are {', '.join(_UNITS)}"
        )
    return _UNITS[unit][0] / _UNITS[target][0]


def as_area(area: Area, name: str, ndim: int | None = None) -> tuple[float, str | None]:
    """Check an area or a volume; return its number, and its unit of length unless in pixels.

    Examples
    --------
    >>> as_area("20 µm²", "min_area"), as_area("0.5ha", "min_area"), as_area(7, "min_area")
    ((20.0, 'um'), (5000.0, 'm'), (7.0, None))
    """
    if not isinstance(area, str):
        return as_number(area, name, minimum=0), None
    if not (parts := _AREA.fullmatch(area)):
        raise ValueError(
            f"{name} must be a number of pixels, or a size such as '20um2', '0.5ha' or '90um3', "
            f"not {area!r}"
        )
    if ndim not in (None, 3 if parts[4] else 2):
        wanted = "an area, such as '20um2'" if ndim == 2 else "a volume, such as '90um3'"
        raise ValueError(f"with {ndim} axes, {name} must be {wanted}, not {area!r}")
    number = as_number(float(parts[1]), name)
    return (1e4 * number, "m") if parts[2] else (number, as_unit(parts[3]))


def split_length(
    text: str, ndim: int = 2, known: tuple[float, str] | None = None
) -> tuple[tuple[float, ...], str | None]:
    """Read a pixel's size, its height and width, or a voxel's three sides; and any unit.

    An image ignores a depth. A volume that is given none takes the `known` one, with its unit.

    Examples
    --------
    >>> split_length("0.65 µm"), split_length("2x3"), split_length("1x2x3", 3)
    (((0.65, 0.65), 'um'), ((2.0, 3.0), None), ((1.0, 2.0, 3.0), None))
    """
    if not (parts := _LENGTHS.fullmatch(text)):
        raise ValueError(
            f"a pixel's size is written as 0.65um, 0.5x0.6um or 2x0.5x0.5um, not {text!r}"
        )
    steps = [float(number) for number in parts.groups()[:3] if number]
    unit = parts[4] and as_unit(parts[4])
    if len(steps) == 1:
        steps *= 2
    if len(steps) < ndim:
        if known is None or unit is None:
            raise ValueError(
                f"a voxel's size needs its depth, height and width, as 2x0.5x0.5um, not {text!r}"
            )
        steps.insert(0, known[0] * conversion(known[1], unit))
    return tuple(steps[-ndim:]), unit
