"""From the network's maps to basins, their borders and their sums."""

from hierseg import _core
from hierseg._base.types import Bools, Doubles, Ints
from hierseg.methods.detector import Findings
from hierseg.methods.objects.maps import Maps
from hierseg.picture.filters import gaussian, resized
from hierseg.watershed import RegionGraph, catchment_basins

_SIGMA = 0.8  # removes the shallow minima of the network's last, interleaved layer
FLOOR = 0.03  # below this chance of a boundary, the ground is level


def find_basins(maps: Maps, shape: tuple[int, ...], mask: Bools | None) -> Findings:
    """Flood the outlines at the picture's own size."""
    masks = resized(maps.masks, shape)
    landscape = gaussian(masks[0], _SIGMA)
    _core.methods.objects.raise_to(landscape, FLOOR)
    basins = catchment_basins(landscape, mask=mask)

    def sums(labels: Ints, origin: tuple[int, ...]) -> Doubles:
        return _core.methods.objects.basin_sums(labels, masks, maps.votes, origin)

    return Findings(RegionGraph.over(basins, masks[0]), sums)
