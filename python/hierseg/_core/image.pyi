from hierseg._base.types import Floats

def separable(image: Floats, down: Floats, across: Floats) -> Floats: ...
def convolve(
    planes: Floats,
    kernel: Floats,
    bias: Floats,
    stride: int,
    rectify: bool,
    shortcut: Floats | None,
) -> Floats: ...
