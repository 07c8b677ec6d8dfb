"""Fitting the perceptrons behind `select` and `proposals`."""

import numpy as np

import hierseg
from hierseg.hierarchy.pick.scorers import shipped_scorers
from hierseg.training.perceptron import fit_perceptron
from hierseg.training.pick import clicks, regions
from hierseg.training.pick.__main__ import fit_scorers
from hierseg.training.pick.photos import Photo


def test_a_perceptron_learns_what_no_line_parts():
    rng = np.random.default_rng(0)
    points = rng.normal([5, -40], [1, 10], (2000, 2)).astype(np.float32)
    shares = np.float32((points[:, 0] > 5) != (points[:, 1] > -40))
    fitted = fit_perceptron(
        points, shares, np.ones(2000), hidden=(16, 8), steps=400, decay=0, rng=rng
    )
    assert np.mean((fitted(points.T) > 0.5) == shares) > 0.95


def test_a_fit_has_the_shapes_of_the_shipped_one(monkeypatch):
    def briefly(*rows, steps, **options):
        return fit_perceptron(*rows, steps=5, **options)

    monkeypatch.setattr(clicks, "_ROUNDS", (3, 3))
    for module in (clicks, regions):
        monkeypatch.setattr(module, "fit_perceptron", briefly)
    labels = np.pad(np.ones((30, 20), np.int32), 17)
    image = 0.3 + 0.2 * labels + np.random.default_rng(0).normal(0, 0.1, labels.shape)
    fitted = fit_scorers([Photo(hierseg.segment(image, model="photo"), [labels], parts=[labels])])
    for new, shipped in zip(fitted, shipped_scorers(), strict=True):
        assert [x.shape for x in new.layers] == [x.shape for x in shipped.layers]
        assert all(np.isfinite(layer).all() for layer in new.layers)
