"""The shape of a network, as a list of layers. PyTorch fits it, and the core runs it."""

import functools
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple, Self, get_args

from hierseg._base.checks import as_count, check_choice

Padding = Literal["zeros", "reflect"]

# Far above any network that is worth running on a processor, so that a file cannot ask for hours.
_MAX_LAYERS = 256
_MAX_SIZE = 15
_MAX_CELL = 64
_MAX_VALUES = 2**10  # for each pixel, over all layers
_MAX_PRODUCTS = 2**20  # likewise


@dataclass(frozen=True)
class Input:
    """Planes that a network is given, with a value for each `cell` x `cell` pixels."""

    name: str
    channels: int
    cell: int = 1


@dataclass(frozen=True)
class Layer:
    """A convolution of the earlier layer or input named `source`.

    An odd `size` has a `stride` of 1. An even one has 2, which keeps each coarse cell centred on
    the four that it covers. The planes named `shortcut` are added to the result; if they have half
    its size, each value covers four. Then, with `rectify`, negative values become 0.
    """

    name: str
    source: str
    channels: int
    _: KW_ONLY
    size: int = 3
    stride: int = 1
    shortcut: str | None = None
    rectify: bool = True

    @property
    def margin(self) -> int:
        """The values of padding that it needs on each side."""
        return (self.size - 1) // 2


@dataclass(frozen=True)
class Output:
    """A layer to return. With `shuffle`, each four channels become one plane of twice the size."""

    name: str
    source: str
    _: KW_ONLY
    shuffle: bool = False


class Planes(NamedTuple):
    """How many planes a step gives, and the pixels on a side that each of their values covers."""

    channels: int
    cell: int


@dataclass(frozen=True)
class Architecture:
    """A network without its weights. Constructing one checks that its parts fit together.

    Beyond its source, each layer sees the `padding`. To a network, zeros look like a place without
    texture, beside which anything stands out; a reflection looks like more of the same.

    Examples
    --------
    >>> halve = Layer("halve", "image", 8, size=2, stride=2)
    >>> network = Architecture((Input("image", 3),), (halve,), (Output("map", "halve"),))
    >>> network.output_planes
    {'map': Planes(channels=8, cell=2)}
    """

    inputs: tuple[Input, ...]
    layers: tuple[Layer, ...]
    outputs: tuple[Output, ...]
    padding: Padding = "zeros"

    def __post_init__(self) -> None:
        check_choice(self.padding, "padding", get_args(Padding))
        for part in ("inputs", "layers", "outputs"):
            vars(self)[part] = steps = tuple(getattr(self, part))
            as_count(len(steps), f"the number of {part}", maximum=_MAX_LAYERS)
        for steps in (self.inputs + self.layers, self.outputs):
            if len({step.name for step in steps if isinstance(step.name, str)}) < len(steps):
                raise ValueError("each step of a network needs a name of its own")
        values = sum(channels / cell**2 for channels, cell in self.planes.values())
        values += sum(channels / cell**2 for channels, cell in self.output_planes.values())
        if values > _MAX_VALUES or self.products_per_pixel > _MAX_PRODUCTS:
            raise ValueError("the network is too large to run")

    @classmethod
    def from_dict(cls, parts: Mapping[str, Any]) -> Self:
        """Undo `dataclasses.asdict`."""
        return cls(
            tuple(Input(**fields) for fields in parts["inputs"]),
            tuple(Layer(**fields) for fields in parts["layers"]),
            tuple(Output(**fields) for fields in parts["outputs"]),
            parts.get("padding", cls.padding),
        )

    @functools.cached_property
    def planes(self) -> dict[str, Planes]:
        """What each input and then each layer gives, by name."""
        planes = {given.name: _given_by(given) for given in self.inputs}
        for layer in self.layers:
            planes[layer.name] = _made_by(layer, planes)
        return planes

    @functools.cached_property
    def output_planes(self) -> dict[str, Planes]:
        """What each output gives, by name."""
        return {output.name: _returned_by(output, self.planes) for output in self.outputs}

    @functools.cached_property
    def alignment(self) -> int:
        """The coarsest cell, of which the sides of an input must be multiples."""
        return max(planes.cell for planes in self.planes.values())

    @property
    def products_per_pixel(self) -> float:
        """The multiplications that each pixel costs."""
        return sum(
            (layer.size / self.planes[layer.name].cell) ** 2
            * self.planes[layer.source].channels
            * layer.channels
            for layer in self.layers
        )

    @property
    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        """The arrays that it needs. A kernel is (row, column, input, output)."""
        shapes: dict[str, tuple[int, ...]] = {}
        for layer in self.layers:
            inputs = self.planes[layer.source].channels
            shapes[f"{layer.name}.kernel"] = (layer.size, layer.size, inputs, layer.channels)
            shapes[f"{layer.name}.bias"] = (layer.channels,)
        return shapes


def _given_by(given: Input) -> Planes:
    cell = as_count(given.cell, f"the cell of {given.name!r}", maximum=_MAX_CELL)
    if cell.bit_count() != 1:
        raise ValueError(f"the cell of {given.name!r} must be a power of 2, not {cell}")
    return Planes(as_count(given.channels, f"the channels of {given.name!r}"), cell)


def _made_by(layer: Layer, earlier: Mapping[str, Planes]) -> Planes:
    name = f"layer {layer.name!r}"
    if layer.source not in earlier:
        raise ValueError(f"{name} reads {layer.source!r}, which does not come before it")
    size = as_count(layer.size, f"the size of {name}", maximum=_MAX_SIZE)
    if as_count(layer.stride, f"the stride of {name}") != 2 - size % 2:
        raise ValueError(f"{name} has size {size}, and so needs stride {2 - size % 2}")
    channels = as_count(layer.channels, f"the channels of {name}")
    cell = earlier[layer.source].cell * layer.stride
    as_count(cell, f"the cell of {name}", maximum=_MAX_CELL)
    fitting = (Planes(channels, cell), Planes(channels, 2 * cell))
    if layer.shortcut is not None and earlier.get(layer.shortcut) not in fitting:
        raise ValueError(
            f"the shortcut of {name} must come before it, with its channels and its size or half"
        )
    return Planes(channels, cell)


def _returned_by(output: Output, planes: Mapping[str, Planes]) -> Planes:
    if output.source not in planes:
        raise ValueError(f"output {output.name!r} reads {output.source!r}, which is no layer")
    channels, cell = planes[output.source]
    if not output.shuffle:
        return Planes(channels, cell)
    if channels % 4 or cell == 1:
        raise ValueError(f"to be shuffled, {output.source!r} needs a stride, and channels in fours")
    return Planes(channels // 4, cell // 2)
