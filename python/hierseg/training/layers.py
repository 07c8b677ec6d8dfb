"""Any `Architecture` as a PyTorch module, to be fitted and handed back to the core."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hierseg._base.types import Floats
from hierseg.model import Architecture, Layer, Network

_SIZE = 0.2  # the root mean square of a scaled kernel's matrix


class NormalisedConvolution(nn.Module):
    """Convolution and batch normalisation, with the kernel kept as the matrix that Muon needs."""

    def __init__(self, inputs: int, layer: Layer, padding: int) -> None:
        super().__init__()
        self.size, self.stride, self.padding = layer.size, layer.stride, padding
        self.matrix = nn.Parameter(torch.empty(layer.channels, layer.size**2 * inputs))
        nn.init.kaiming_uniform_(self.matrix, a=2)
        self.norm = nn.BatchNorm2d(layer.channels, momentum=0.03)

    def kernel(self) -> Tensor:
        return self.matrix.view(len(self.matrix), self.size, self.size, -1).permute(0, 3, 1, 2)

    def forward(self, planes: Tensor) -> Tensor:
        if not self.training:
            return functional.conv2d(planes, *self.folded(), self.stride, self.padding)
        return self.norm.forward(
            functional.conv2d(planes, self.kernel(), None, self.stride, self.padding)
        )

    def folded(self) -> tuple[Tensor, Tensor]:
        """Return the kernel and bias of the one convolution that does the same."""
        norm = self.norm
        mean, variance = norm.get_buffer("running_mean"), norm.get_buffer("running_var")
        gain = norm.weight / torch.sqrt(variance + norm.eps)
        return self.kernel() * gain[:, None, None, None], norm.bias - gain * mean


class PlainConvolution(nn.Conv2d):
    """Convolution with a bias."""

    bias: nn.Parameter

    def __init__(self, inputs: int, layer: Layer, padding: int) -> None:
        super().__init__(inputs, layer.channels, layer.size, layer.stride, padding)

    def folded(self) -> tuple[Tensor, Tensor]:
        return self.weight, self.bias


class ScaledConvolution(nn.Module):
    """A fitted convolution, whose kernel is kept as a matrix of a standard size.

    Folded kernels differ in size a hundredfold. Kept thus, one rate moves all by the same share.
    """

    def __init__(self, fitted: PlainConvolution) -> None:
        super().__init__()
        self.stride, self.padding = fitted.stride, fitted.padding
        kernel = fitted.weight.detach().permute(0, 2, 3, 1)
        self.shape, self.gain = kernel.shape, float(kernel.square().mean().sqrt() / _SIZE) or 1
        self.matrix, self.bias = nn.Parameter(kernel.flatten(1) / self.gain), fitted.bias

    def forward(self, planes: Tensor) -> Tensor:
        return functional.conv2d(planes, *self.folded(), self.stride, self.padding)

    def folded(self) -> tuple[Tensor, Tensor]:
        return (self.gain * self.matrix).view(self.shape).permute(0, 3, 1, 2), self.bias


Convolution = NormalisedConvolution | PlainConvolution | ScaledConvolution


class TorchNetwork(nn.Module):
    """Maps (B, C, H, W) inputs, whose sides are multiples of the coarsest cell, to named outputs.

    With `normalise`, batch normalisation follows each layer that no output returns. The kernels of
    those layers are then the only parameters with two axes.
    """

    def __init__(self, architecture: Architecture, *, normalise: bool = True) -> None:
        super().__init__()
        self.architecture = architecture
        self.convolutions: dict[str, Convolution] = {}
        heads = {output.source for output in architecture.outputs}
        for layer in architecture.layers:
            is_plain = layer.name in heads or not normalise
            kind = PlainConvolution if is_plain else NormalisedConvolution
            inputs = architecture.planes[layer.source].channels
            zeros = layer.margin if architecture.padding == "zeros" else 0
            self.convolutions[layer.name] = kind(inputs, layer, zeros)
        # PyTorch finds parameters only in its own containers, whose keys may hold no dot.
        self.layers = nn.ModuleList(self.convolutions.values())

    @classmethod
    def seeded(cls, architecture: Architecture, seed: int) -> Self:
        """Return a module with random weights that depend on nothing but the `seed`."""
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            return cls(architecture)

    @classmethod
    def starting_from(cls, network: Network) -> Self:
        """Return a module that computes what `network` does, with no normalisation."""
        with torch.random.fork_rng(devices=[]):
            module = cls(network.architecture, normalise=False)
        for name, convolution in module.convolutions.items():
            kernel = torch.tensor(network.weights[f"{name}.kernel"]).permute(3, 2, 0, 1)
            bias = torch.tensor(network.weights[f"{name}.bias"])
            convolution.load_state_dict({"weight": kernel, "bias": bias})
        return module

    @classmethod
    def resuming(cls, network: Network) -> Self:
        """As `starting_from`, but with the kernels as the matrices that `descend` needs."""
        module = cls.starting_from(network)
        for index, (name, plain) in enumerate(module.convolutions.items()):
            assert isinstance(plain, PlainConvolution)
            module.layers[index] = module.convolutions[name] = ScaledConvolution(plain)
        return module

    def forward(self, *inputs: Tensor) -> dict[str, Tensor]:
        shape = self.architecture
        planes = {given.name: tensor for given, tensor in zip(shape.inputs, inputs, strict=True)}
        for layer in shape.layers:
            source = planes[layer.source]
            if shape.padding == "reflect" and layer.margin:
                source = functional.pad(source, [layer.margin] * 4, "reflect")
            result = self.convolutions[layer.name](source)
            if layer.shortcut is not None:
                shortcut = planes[layer.shortcut]
                if shape.planes[layer.shortcut] != shape.planes[layer.name]:
                    shortcut = functional.interpolate(shortcut, scale_factor=2)
                result = result + shortcut
            planes[layer.name] = result.relu_() if layer.rectify else result
        outputs = {}
        for output in shape.outputs:
            result = planes[output.source]
            result = functional.pixel_shuffle(result, 2) if output.shuffle else result
            outputs[output.name] = result.float()
        return outputs

    def export(self) -> Network:
        """Return a copy for the core, which computes what this does in evaluation mode."""
        weights = {}
        for name, convolution in self.convolutions.items():
            kernel, bias = convolution.folded()
            weights[f"{name}.kernel"] = _to_array(kernel.permute(2, 3, 1, 0))
            weights[f"{name}.bias"] = _to_array(bias)
        return Network(self.architecture, weights)


def _to_array(tensor: Tensor) -> Floats:
    return np.array(tensor.numpy(force=True), np.float32, order="C")
