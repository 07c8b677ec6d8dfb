"""No output holds masked pixels: images that differ only there give the very same bytes."""

import base64
import json
import re
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import hierseg
from commands import contents, run, save, scene, without_workers
from hierseg.draw import as_rgb, draw_regions
from hierseg.methods.fragments import FragmentModel
from hierseg.snap import FigureGround
from hierseg.viewer import notebook_html

MASK = np.ones((24, 32), np.bool_)
MASK[9:22, 10:24] = False
ALSO = "--also html --also csv --also geojson"


def twins(dtype=np.uint8):
    """Two colour images with different secrets, and different extremes, under the mask."""
    image = np.dstack([scene(seed) for seed in range(3)]).astype(dtype)
    secrets = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (2, *image.shape), dtype)
    secrets[0] //= 16
    return [np.where(MASK[..., None], image, secret) for secret in secrets]


@pytest.mark.parametrize(
    "lines",
    [
        [f"segment a.png {{mask}} {ALSO}"],
        ["segment a.png {mask} --method gpb"],
        ["segment a.png {mask} --method swa"],
        ["segment a.png {mask} --scale 0.5", f"cut out --image a.png {ALSO}"],
        ["segment a.png {mask}", "export out --image a.png --to html --to csv --regions 2"],
        [f"segment a.png {{mask}} --tiled {ALSO}", f"cut out --image a.png {ALSO}"],
        [f"objects a.png {{mask}} --model photo {ALSO}"],
        ["snap a.png {mask} --soft-mask rough.png"],
        ["apply-fragments rough.png a.png {mask}"],
        ["pb-lite a.png {mask}"],
        ["pb-lite a.png {mask} --detector canny"],
        ["cluster-colors a.png {mask} --plot"],
        ["active-contour a.png {mask} --box 3 3 15 15 --animate"],
        ["segment-motion a.png a.png {mask} --box 3 3 15 15 --flow flow.npy --animate"],
    ],
    ids=lambda lines: lines[-1],
)
@pytest.mark.parametrize("is_transparent", [False, True], ids=["mask", "alpha"])
def test_commands(lines, is_transparent, tmp_path, monkeypatch):
    without_workers(monkeypatch)
    figure = scene(0) > 200
    model = mock.Mock(**{"segment.return_value": FigureGround(figure, np.float32(figure))})
    monkeypatch.setattr("hierseg.cli.apply_fragments._load", mock.Mock(return_value=model))
    outputs = []
    for number, image in enumerate(twins()):
        Path(tmp_path, str(number)).mkdir()
        monkeypatch.chdir(tmp_path / str(number))
        save("a.png", np.dstack([image, np.uint8(255 * MASK)]) if is_transparent else image)
        save("mask.png", MASK)
        save("rough.png", figure)
        np.save("flow.npy", figure[..., None] * np.float32([3, -1]))
        for line in lines:
            run(line.format(mask="" if is_transparent else "--mask mask.png") + " -o out")
            outputs.append(contents("out"))
    assert outputs[: len(lines)] == outputs[len(lines) :]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("is_masked_array", [False, True])
def test_pictures_and_pages(dtype, is_masked_array):
    images = twins(dtype)
    hierarchy = hierseg.segment(images[0])  # without the mask
    labels, outputs = hierarchy.cut(n_regions=3), []
    for image in images:
        options = {} if is_masked_array else {"mask": MASK}
        if is_masked_array:
            image = np.ma.MaskedArray(image, np.dstack([~MASK] * 3))
        pictures = [draw_regions(image, labels, fill=fill, **options) for fill in ("image", "mean")]
        pages = [hierarchy.to_html(image, **options), notebook_html(hierarchy, image, **options)]
        outputs.append([*pages, np.stack([as_rgb(image, **options), *pictures]).tobytes()])
    assert outputs[0] == outputs[1]


def test_a_page_shows_no_outlines_where_it_is_masked():
    hierarchy = hierseg.segment(twins()[1])
    data = json.loads(re.search(r'\{"height".*?\}', hierarchy.to_html(mask=MASK))[0])
    leaves = np.frombuffer(zlib.decompress(base64.b64decode(data["leaves"])), "<i4")
    np.testing.assert_array_equal(leaves.reshape(MASK.shape) > 0, MASK)


def test_a_fragment_model_holds_no_masked_pixels(tmp_path):
    figure, files = scene(0) > 200, []
    for number, image in enumerate(twins()):
        images = [np.kron(image, np.ones((3, 3, 1), np.uint8))] * 3
        masks, valid = [np.kron(figure, np.ones((3, 3)))] * 3, np.kron(MASK, np.ones((3, 3)))
        negatives = [np.random.default_rng(0).integers(0, 255, images[0].shape, np.uint8)]
        model = FragmentModel.fit(images, masks, negatives, n_fragments=20, mask=valid)
        model.save(path := tmp_path / f"{number}.npz")
        files.append(path.read_bytes())
    assert files[0] == files[1]
