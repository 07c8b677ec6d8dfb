"""The rows of wide.py: each public function and command, ready to be timed on a `Scene`."""

import math
import subprocess
import sys
from collections.abc import Callable, Collection
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from PIL import Image

import hierseg
from hierseg import synthetic
from wide_inputs import AWKWARD_IMAGES, AWKWARD_VOLUMES, SIZES


class Call(NamedTuple):
    """`prepare` takes a scene, and returns the function to time."""

    prepare: Callable
    # Timed at all the sizes. The first is what the awkward inputs are compared with.
    series: tuple[str, ...] = ("mosaic", "enlarged")
    awkward: Collection[str] = AWKWARD_IMAGES
    sizes: Collection[tuple[int, int]] = SIZES
    is_weighed: bool = False


_MOSAIC, _CELLS, _WITH_NOISE = ("mosaic",), ("cells",), ("mosaic", "enlarged", "noise")
_FEW = ("noise", "flat", "1 column")
_IN_3D = {"series": ("3D cells",), "awkward": AWKWARD_VOLUMES}


def _of_image(function, **options):
    return lambda s: partial(function, s.image, **s.options, **options)


def _segment(**options):
    return _of_image(hierseg.segment, **options)


def _objects(**options):
    return lambda s: lambda: hierseg.segment(s.image, **s.options, **options).objects()


def _tiled(**options):
    return _of_image(hierseg.segment_tiled, progress=False, **options)


def _of_cut(method):
    return lambda s: partial(getattr(s.hierarchy, method), n_regions=s.n_regions)


def _cut(s):
    return partial(s.hierarchy.cut, n_regions=s.n_regions, min_area=20)


def _region_table(s):
    return partial(s.hierarchy.region_table, s.image, n_regions=s.n_regions, **s.options)


def _from_edges(s):
    return partial(hierseg.from_edges, s.edges, value_range=(0, 1), **s.options)


def _evaluate(result, pixels=None):
    """By default the tolerance grows with the image, and so do the pairs for each pixel."""

    def prepare(s):
        options = {"tolerance": pixels / math.hypot(*s.shape)} if pixels else {}
        options |= {"kind": "edges", "truth_kind": "labels"}
        return partial(hierseg.evaluate, [result(s)], [s.truth], **options)

    return prepare


def _train(base):
    options = {"base": base, "partial": False, "steps": 2, "device": "cpu", "report": len}
    return lambda s: partial(hierseg.train, s.image, s.labels, **options)


@cache
def _teapots():
    return [synthetic.teapot(seed) for seed in range(8)]


def _fit_fragments(images, masks, negatives):
    return hierseg.FragmentModel.fit(images, masks, negatives, n_fragments=200, progress=False)


@cache
def _teapot_model():
    return _fit_fragments(*zip(*_teapots(), strict=True), map(synthetic.clutter, range(100, 104)))


def _fit_to_teapots(s):
    def resized(array):
        return np.asarray(Image.fromarray(array).resize(s.shape[::-1]))

    images, masks = ([resized(part) for part in parts] for parts in zip(*_teapots(), strict=True))
    return partial(_fit_fragments, images, masks, [s.image] * 2)


def _run(command):
    if (outcome := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise RuntimeError(f"{command} failed: {outcome.stderr}")


def _command(words, series=_MOSAIC, sizes=SIZES[1:], output="out"):
    def prepare(s):
        line = [*words(s), *(["-o", s.path(output)] if output else [])]
        return partial(_run, [sys.executable, "-m", "hierseg", *map(str, line)])

    return Call(prepare, series, (), sizes)


def _saved(model, s):
    model.save(path := s.path("model.npz"))
    return path


def _ellipse(s):
    return "--ellipse", *map(math.floor, s.box)


CALLS = {
    # Methods
    "segment": Call(_segment()),
    "segment, scale=1": Call(_segment(model="photo", scale=1), _MOSAIC),
    "segment, gpb": Call(_segment(method="gpb")),
    "segment, swa": Call(_segment(method="swa"), awkward=()),
    "segment, swa, scale=1": Call(_segment(method="swa", scale=1), _MOSAIC, is_weighed=True),
    "segment, objects": Call(_objects(model="objects"), _CELLS),
    "segment, photo-large": Call(_segment(model="photo-large"), _MOSAIC, _FEW, SIZES[:3]),
    "segment, objects-large": Call(_objects(model="objects-large"), _CELLS, _FEW, SIZES[:3]),
    "gpb": Call(_of_image(hierseg.gpb), _MOSAIC),
    "from_edges": Call(_from_edges, is_weighed=True),
    "pb_lite": Call(_of_image(hierseg.pb_lite), _MOSAIC, is_weighed=True),
    "canny": Call(_of_image(hierseg.canny), _MOSAIC),
    "cluster_colors": Call(_of_image(hierseg.cluster_colors)),
    "active_contour": Call(lambda s: partial(hierseg.active_contour, s.image, s.inside)),
    "segment_motion": Call(
        lambda s: partial(hierseg.segment_motion, s.image, s.next_frame, s.inside),
        ("enlarged",),
    ),
    "fragments": Call(lambda s: partial(_teapot_model().segment, s.image), _MOSAIC),
    "tiles": Call(_tiled(model="photo"), _MOSAIC, _FEW),
    # A hierarchy's levels and objects
    "cut": Call(_cut),
    "ucm2": Call(lambda s: s.hierarchy.ucm2),
    "objects": Call(lambda s: s.hierarchy.objects, ("mosaic", "cells")),
    "select": Call(lambda s: partial(s.hierarchy.select, s.clicks[:1], s.clicks[2:])),
    "proposals": Call(lambda s: s.hierarchy.proposals),
    "propagate": Call(lambda s: partial(s.hierarchy.propagate, s.scribbles), _WITH_NOISE),
    "snap": Call(lambda s: partial(s.hierarchy.snap, s.inside)),
    "merge": Call(lambda s: partial(s.hierarchy.merge, *s.clicks[:2], n_regions=s.n_regions)),
    "split": Call(lambda s: partial(s.hierarchy.split, *s.clicks[:2])),
    "discard": Call(lambda s: partial(s.hierarchy.discard, s.clicks[0])),
    # Tables, files and scores
    "region_table": Call(_region_table),
    "object_table": Call(lambda s: partial(s.hierarchy.object_table, s.image), _CELLS, ()),
    "to_polygons": Call(_of_cut("to_polygons")),
    "to_geojson": Call(_of_cut("to_geojson"), _MOSAIC),
    "to_html": Call(lambda s: partial(s.hierarchy.to_html, s.image)),
    "save": Call(lambda s: partial(s.hierarchy.save, s.path("a.npz"))),
    "load": Call(lambda s: partial(hierseg.Hierarchy.load, s.hierarchy_file)),
    "evaluate": Call(_evaluate(lambda s: s.hierarchy)),
    "evaluate, within 4 pixels": Call(_evaluate(lambda s: s.hierarchy, 4), _MOSAIC, ()),
    "evaluate, dense map": Call(_evaluate(lambda s: s.edges), _MOSAIC),
    "evaluate_objects": Call(
        lambda s: partial(hierseg.evaluate_objects, s.truth, s.labels), ("mosaic",)
    ),
    # Volumes
    "volume: segment": Call(_objects(), **_IN_3D),
    "volume: from_edges": Call(_from_edges, **_IN_3D),
    "volume: cut": Call(_cut, **_IN_3D),
    "volume: region_table": Call(_region_table, **_IN_3D),
    "volume: split": Call(lambda s: partial(s.hierarchy.split, *s.clicks[:2]), **_IN_3D),
    "volume: tiles": Call(_tiled(), ("3D cells",), (), SIZES[1:]),
    # Training, with so few steps that what depends on the images shows
    "train, objects": Call(_train("objects"), _CELLS, ("noise",), SIZES[1:3]),
    "train, photo": Call(_train("photo"), _CELLS, ("noise",), SIZES[1:3]),
    "train, fragments": Call(_fit_to_teapots, _MOSAIC, ("noise",), SIZES[1:3]),
    # The command line
    "hierseg segment": _command(lambda s: ["segment", s.image_file], ("enlarged",)),
    "hierseg segment --method gpb": _command(
        lambda s: ["segment", s.image_file, "--method", "gpb"], ("enlarged",)
    ),
    "hierseg segment --tiled": _command(
        lambda s: ["segment", s.image_file, "--tiled"], sizes=SIZES[1:3]
    ),
    "hierseg objects": _command(lambda s: ["objects", s.image_file], _CELLS),
    "hierseg objects --volume": _command(
        lambda s: ["objects", s.image_file, "--volume"], ("3D cells",), SIZES[1:3]
    ),
    "hierseg cut": _command(lambda s: ["cut", s.hierarchy_file, "--regions", s.n_regions]),
    "hierseg export": _command(lambda s: ["export", s.hierarchy_file, "--to", "geojson"]),
    "hierseg snap": _command(
        lambda s: ["snap", s.hierarchy_file, "--soft-mask", s.label_file(s.inside)]
    ),
    "hierseg evaluate": _command(
        lambda s: [
            *("evaluate", s.hierarchy_file.parent, s.label_file(s.truth).parent),
            *("--truth-kind", "labels"),
        ],
        output=None,
    ),
    "hierseg pb-lite": _command(lambda s: ["pb-lite", s.image_file]),
    "hierseg cluster-colors": _command(lambda s: ["cluster-colors", s.image_file]),
    "hierseg active-contour": _command(lambda s: ["active-contour", s.image_file, *_ellipse(s)]),
    "hierseg segment-motion": _command(
        lambda s: ["segment-motion", s.image_file, s.next_frame_file, *_ellipse(s)],
        sizes=SIZES[1:3],
    ),
    "hierseg apply-fragments": _command(
        lambda s: ["apply-fragments", _saved(_teapot_model(), s), s.image_file], sizes=SIZES[1:3]
    ),
    "hierseg train": _command(
        lambda s: [
            *("train", s.image_file, s.label_file(s.labels)),
            *("--base", "objects", "--complete", "--steps", 2, "--device", "cpu"),
        ],
        _CELLS,
        SIZES[1:2],
        output="model.npz",
    ),
}
