"""Fitting the choice of a model."""

import numpy as np

from hierseg.training.chooser.__main__ import Pool, fit_to_pools
from hierseg.training.chooser.drawings import draw_shapes, draw_spots
from hierseg.training.chooser.views import objects_view, photo_view


def test_a_fitted_chooser_tells_new_spots_from_new_shapes():
    rng = np.random.default_rng(0)
    kinds = (draw_shapes, photo_view), (draw_spots, objects_view)
    pools = [Pool([draw(rng) for _ in range(60)], view, 60) for draw, view in kinds]
    chooser = fit_to_pools(pools, rng)
    shapes, spots = (
        [chooser.score(view(rng, draw(rng))) for _ in range(20)] for draw, view in kinds
    )
    assert np.percentile(shapes, 80) < 0 < np.percentile(spots, 20)
