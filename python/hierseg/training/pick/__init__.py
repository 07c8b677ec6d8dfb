"""Fit the perceptrons behind `Hierarchy.select`, `proposals` and a photograph's `objects`."""
