"""Fitted models: their files, the shipped ones, and running their networks."""

from hierseg.model.model import SHIPPED, Model, Palette, as_model, palette_of

__all__ = ["SHIPPED", "Model", "Palette", "as_model", "palette_of"]
