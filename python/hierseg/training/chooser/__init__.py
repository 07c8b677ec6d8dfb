"""Fit what chooses between the photo model and the objects model."""
