"""F1 of the default call on fixed images, with room for another processor's rounding."""

import numpy as np
import pytest

import hierseg
from shared_data import dataset

# The first two val images of each set.
FLOORS = {
    "nuclei_dsb2018": 0.56,
    "cells_phase_usiigaci": 0.92,
    "cells_axons": 0.84,
    "particles_emps": 0.83,
    "grains_metal_tbm": 0.47,
    "grains_gravel": 0.65,
    "nuclei_monuseg": 0.7,
    "cells_cornea": 0.99,
    "cells_phase_deepcell": 0.5,
    "bacteria_deepcell": 0.88,
    "fields_denmark": 0.69,
}


@pytest.mark.parametrize("name", FLOORS)
def test_validation_images(name):
    folder = dataset(name) / "val"
    paths = sorted((folder / "images").iterdir())[:2]
    results = [hierseg.segment(hierseg.read_image(path)).objects() for path in paths]
    truths = [hierseg.read_image(folder / "labels" / f"{path.stem}.png") for path in paths]
    partial = name in ("cells_cornea", "fields_denmark")
    assert hierseg.evaluate_objects(results, truths, partial=partial).f1 > FLOORS[name]


def test_drawn_scenes():
    pytest.importorskip("cv2")
    pytest.importorskip("torch")
    from hierseg.training.objects.scenes import KINDS

    images, truths = zip(*(kind.draw(np.random.default_rng(1)) for kind in KINDS), strict=True)
    results = [hierseg.segment(image, model="objects").objects() for image in images]
    assert hierseg.evaluate_objects(results, list(truths)).f1 > 0.89
