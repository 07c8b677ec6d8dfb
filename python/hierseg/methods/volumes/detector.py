"""What the detectors of volumes share."""

from dataclasses import dataclass, field

from hierseg.methods.detector import LocalDetector, TileRule
from hierseg.methods.volumes.views import Views


@dataclass(frozen=True, eq=False)
class VolumeDetector(LocalDetector):
    """Sees a volume through its `views`."""

    views: Views = field(kw_only=True)

    @property
    def own_scale(self) -> float:
        return self.views.scale

    @property
    def tile_rule(self) -> TileRule:
        return self.views.tile_rule

    @property
    def face_areas(self) -> list[float]:
        return self.views.face_areas

    @property
    def adaptation(self) -> bytes:
        return super().adaptation + repr(self.views).encode()
