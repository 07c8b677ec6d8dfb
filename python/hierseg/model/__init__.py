"""Fitted models: their files, the shipped ones, and running their networks."""

from hierseg.model.choice import NAMES, as_model, leaves_kind_open
from hierseg.model.layers import Architecture, Input, Layer, Output
from hierseg.model.model import SHIPPED, WEIGHTS, Encoder, Model
from hierseg.model.network import Network
from hierseg.model.photo import Palette, palette_of

__all__ = [
    "NAMES",
    "SHIPPED",
    "WEIGHTS",
    "Architecture",
    "Encoder",
    "Input",
    "Layer",
    "Model",
    "Network",
    "Output",
    "Palette",
    "as_model",
    "leaves_kind_open",
    "palette_of",
]
