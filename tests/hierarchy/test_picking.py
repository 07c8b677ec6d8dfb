"""`select`, `proposals`, and the objects of a photograph."""

import functools

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from skimage.measure import label

import hierseg
from hierseg import Hierarchy, _core
from hierseg.hierarchy.pick.layout import Layout
from hierseg.hierarchy.pick.scorers import shipped_scorers
from hierseg.hierarchy.pick.unions import Parts
from hierseg.provenance import Provenance
from hierseg.training.pick.clicks import next_click
from hierseg.tree import Tree
from hierseg.tree.spans import Spans
from shared_data import dataset
from strategies import generators, hierarchies
from tiled_scenes import PHOTO, tiled

kinds = st.sampled_from(["edges", "grey", "colour", "objects"])
ROWS, COLUMNS = np.indices((120, 160))
CENTRES = [(35, 35), (80, 70), (45, 120)]
DISCS = sum(n * (np.hypot(ROWS - y, COLUMNS - x) < 20) for n, (y, x) in enumerate(CENTRES, 1))


@functools.cache
def discs():
    noise = np.random.default_rng(0).normal(0, 0.02, DISCS.shape)
    return hierseg.segment(0.2 + 0.6 * (DISCS > 0) + noise, model="photo")


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def of_kind(hierarchy, kind, rng):
    count = len(hierarchy.parents)
    attributes = {
        "edges": {},
        "grey": {"color": rng.random((count, 1))},
        "colour": {"color": rng.random((count, 3))},
        "objects": {"score": rng.random(count)},
    }[kind]
    provenance = Provenance(model_kind="objects" if kind == "objects" else None)
    return Hierarchy(hierarchy.basins, hierarchy.tree.with_attributes(attributes), provenance)


@given(hierarchies(), generators)
def test_spans_agree_with_walks_up_the_tree(hierarchy, rng):
    assume(hierarchy.n_basins)
    tree, areas = hierarchy.tree, hierarchy.areas
    nodes, spans = np.arange(len(areas)), Spans.of(tree, areas)
    holds = np.array([tree.leaves_under(node) for node in nodes]).T
    np.testing.assert_array_equal(spans.holding(nodes[: tree.n_leaves]), holds)
    values = rng.random(len(nodes))
    np.testing.assert_allclose(spans.summed_above(values), holds @ values)
    for node, found in zip(
        nodes, _core.tree.grown_by(tree.parents, np.int64(areas), nodes, [2.5])[0], strict=True
    ):
        above = tree.parents[node]
        while areas[above] < 2.5 * areas[node] and tree.parents[above] != above:
            above = tree.parents[above]
        assert found == above


@given(hierarchies(max_side=12))
def test_parts_know_the_length_of_their_common_borders(hierarchy):
    assume(hierarchy.n_basins)
    layout = Layout(hierarchy, shipped_scorers().node)
    parts = Parts(hierarchy, layout)
    first, second = np.array([layout.tree.leaves_under(n) for n in parts.nodes]).T[layout.pairs.T]
    one_way = (first.T * layout.lengths) @ second
    np.testing.assert_allclose(parts.between[:-1, :-1, 0], one_way + one_way.T, atol=1e-9)


@given(hierarchies(), kinds, generators, st.integers(0, 4), st.integers(0, 4), st.booleans())
def test_a_selection_obeys_its_prompt(hierarchy, kind, rng, n_inside, n_outside, has_box):
    pixels = rng.permutation(np.argwhere(hierarchy.basins))
    assume(len(pixels) > n_inside + n_outside and (n_inside or has_box))
    hierarchy = of_kind(hierarchy, kind, rng)
    inside, outside = pixels[:n_inside], pixels[n_inside:][:n_outside]
    corners = pixels[: n_inside + 2]
    box = (*corners.min(axis=0), *corners.max(axis=0) + 1) if has_box else None
    with np.errstate(divide="raise", invalid="raise"):
        hierarchy.select(inside, outside[:-1], box=box)  # what it remembers must not matter
        mask = hierarchy.select(inside, outside, box=box)
    assert mask.dtype == bool
    assert mask[*inside.T].all()
    assert not mask[*outside.T].any()
    assert not mask[hierarchy.basins == 0].any()
    if has_box:
        assert mask[box[0] : box[2], box[1] : box[3]].sum() == mask.sum()
    fresh = Hierarchy(hierarchy.basins, hierarchy.tree, hierarchy.provenance)
    np.testing.assert_array_equal(fresh.select(inside, outside, box=box), mask)


@given(hierarchies(), kinds, generators)
def test_proposals_are_ranked_connected_and_different(hierarchy, kind, rng):
    hierarchy = of_kind(hierarchy, kind, rng)
    with np.errstate(divide="raise", invalid="raise"):
        proposals = hierarchy.proposals(12)
    scores = [proposal.score for proposal in proposals]
    assert scores == sorted(scores, reverse=True)
    assert all(0 < score <= 1 for score in scores)
    assert proposals[:3] == hierarchy.proposals(3)
    assert len({proposal.mask.tobytes() for proposal in proposals}) == len(proposals) <= 12
    for proposal in proposals:
        regions = _core.partition.measure(label(proposal.mask, connectivity=1).astype(np.int32))
        assert regions.areas.tolist() == [proposal.area]
        assert tuple(regions.boxes[0]) == proposal.box


def test_plain_discs_are_found_in_every_way():
    hierarchy = discs()
    objects, proposals = hierarchy.objects(), hierarchy.proposals(3)
    assert objects.max() == 3
    for number, (y, x) in enumerate(CENTRES, 1):
        disc = number == DISCS
        assert iou(objects == objects[y, x], disc) > 0.9
        assert iou(hierarchy.select([(y, x)]), disc) > 0.9
        assert iou(hierarchy.select(box=(y - 23, x - 23, y + 23, x + 23)), disc) > 0.9
        assert max(iou(proposal.mask, disc) for proposal in proposals) > 0.85
    assert iou(hierarchy.select(CENTRES[:2], CENTRES[2:]), np.isin(DISCS, [1, 2])) > 0.9


def test_a_click_only_adds_or_only_removes():
    hierarchy, cup = hierseg.segment(PHOTO, model="photo"), (150, 290)
    first, rng = hierarchy.select([cup]), np.random.default_rng(0)
    for pixel in rng.choice(np.argwhere(~first), 5):
        assert (hierarchy.select([cup, pixel]) >= first).all()
        np.testing.assert_array_equal(hierarchy.select([cup], [pixel]), first)
    for pixel in rng.choice(np.argwhere(first), 5):
        assert (hierarchy.select([cup], [pixel]) <= first).all()


def test_five_clicks_find_an_object_in_a_video_frame():
    ious = []
    for name in ("blackswan", "camel", "car-shadow", "cows", "dog"):
        folder = dataset("davis2016_pairs") / name
        hierarchy = hierseg.segment(hierseg.read_image(folder / "00020.jpg"), model="photo")
        truth = hierseg.io.read_mask(folder / "00020_mask.png")[::4, ::4]
        clicks, found = {True: [], False: []}, np.zeros_like(truth)
        for _ in range(5):
            pixel = next_click(truth, found)
            clicks[truth[*pixel]].append(4 * pixel)
            found = hierarchy.select(clicks[True], clicks[False])[::4, ::4]
        ious.append(iou(found, truth))
    assert np.mean(ious) > 0.8


def test_among_scored_nodes_a_click_takes_the_object():
    scores = {"score": [0.1, 0.1, 0.3, 0.2, 0.9, 0.1, 0]}
    tree = Tree(4, [[0, 1], [2, 3], [1, 2]], [0.1, 0.2, 0.9], scores)
    strip = Hierarchy([[1, 2, 3, 4]], tree, Provenance(model_kind="objects"))
    assert strip.select([(0, 0)]).tolist() == [[1, 1, 0, 0]]
    assert strip.select([(0, 0)], [(0, 1)]).tolist() == [[1, 0, 0, 0]]
    assert strip.select([(0, 0), (0, 2)]).tolist() == [[1, 1, 1, 0]]
    assert strip.select(box=(0, 2, 1, 4)).tolist() == [[0, 0, 1, 1]]
    assert strip.proposals(1)[0].nodes == (strip.node(4),)


def test_volumes_and_tiles_are_picked_by_their_nodes():
    cube = np.pad(np.full((2, 2, 2), 2), 1, constant_values=1)
    volume = Hierarchy(cube, Tree(2, [[0, 1]], [0.9]))
    np.testing.assert_array_equal(volume.select([(1, 1, 1)]), cube == 2)
    np.testing.assert_array_equal(volume.select(box=(1, 1, 1, 3, 3, 3)), cube == 2)
    on_disk = tiled(np.uint8(50 + 150 * (DISCS > 0)), model="photo")
    assert iou(on_disk.select(CENTRES[:1], box=(0, 0, 60, 60)).compute(), DISCS == 1) > 0.9
    assert iou(sum(p.mask for p in on_disk.proposals(3)).compute() > 0, DISCS > 0) > 0.9


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ({"outside": [(0, 0)]}, "needs a click inside"),
        ({"inside": [(0, 2)]}, "masked out"),
        ({"inside": [(0, 0)], "outside": [(0, 0)]}, "both inside and outside"),
        ({"inside": [(3, 0)]}, "outside the shape"),
        ({"inside": [(0, 0)] * 300}, "use propagate"),
        ({"box": (0, 2, 1, 1)}, "one past the last"),
        ({"box": (0, 0, 1)}, "one past the last"),
        ({"box": (5, 5, 9, 9)}, "overlap"),
    ],
)
def test_bad_prompts_are_explained(prompt, message):
    with pytest.raises(ValueError, match=message):
        Hierarchy([[1, 2, 0]], Tree(2, [[0, 1]], [0.5])).select(**prompt)


def test_a_centroid_is_a_click():
    image = np.zeros((64, 64))
    image[16:48, 16:46] = 1
    hierarchy = hierseg.segment(image)
    table = pd.DataFrame(hierarchy.with_pixel_size(1, "um").region_table(n_regions=2))
    centroid = table.nsmallest(1, "area").iloc[0][["row", "column"]]
    assert (hierarchy.select(inside=[centroid]) == hierarchy.select(inside=[(32, 31)])).all()
    assert hierarchy.node_at(*centroid) == hierarchy.node_at(32, 31)
    assert hierarchy.discard(centroid).corrections == hierarchy.discard((32, 31)).corrections
