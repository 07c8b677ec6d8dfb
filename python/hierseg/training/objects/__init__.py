"""Fit the objects model."""
