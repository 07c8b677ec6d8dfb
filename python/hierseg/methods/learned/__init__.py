"""Contours from a small convolutional network, merged in a learned order."""

from hierseg.methods.learned.detector import Learned, first_stage, to_shares

__all__ = ["Learned", "first_stage", "to_shares"]
