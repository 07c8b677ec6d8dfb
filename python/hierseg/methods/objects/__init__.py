"""The objects model: cells, grains, particles and fields as scored nodes of a hierarchy."""

from hierseg.methods.objects.detector import Objects

__all__ = ["Objects"]
