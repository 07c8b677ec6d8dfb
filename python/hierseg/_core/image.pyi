from collections.abc import Sequence
from typing import final

from hierseg._base.types import Floats

def separable(image: Floats, down: Floats, across: Floats) -> Floats: ...

@final
class Network:
    def __new__(
        cls,
        input_channels: Sequence[int],
        layers: Sequence[tuple[Floats, Floats, int, bool, int, int | None]],
        outputs: Sequence[tuple[int, bool]],
        reflect: bool,
    ) -> Network: ...
    def run(self, inputs: Sequence[Floats]) -> list[Floats]: ...
