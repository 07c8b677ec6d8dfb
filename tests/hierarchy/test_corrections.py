"""The laws of merge, split and discard, on hierarchies that earlier corrections have tangled."""

import contextlib
import pickle

import numpy as np
import pytest
from hypothesis import assume, given, reject
from hypothesis import strategies as st
from skimage.measure import label

from hierseg import Hierarchy
from hierseg.provenance import Provenance
from hierseg.tree import Tree
from strategies import generators, hierarchies
from tiled_scenes import assert_same_partition, tiled

THRESHOLDS = [{"threshold": t} for t in (-1, 0, 0.3, 0.45, 0.5, 0.6, 1)]
CUTS = [*THRESHOLDS, {}, {"n_regions": 1}, {"n_regions": 4}, {"n_regions": 999}, {"min_area": 30}]
views = st.sampled_from([*THRESHOLDS[1:5], {"n_regions": 6}, {"min_area": 9}, {"min_score": 0.5}])


def as_objects_model(hierarchy, rng):
    """Score some regions of the default cut as objects, and other nodes too low to be chosen."""
    is_region = (hierarchy.heights <= 0.5) & (hierarchy.heights[hierarchy.parents] > 0.5)
    scores = rng.random(len(is_region)) * np.where(is_region, 1, 0.5)
    tree = hierarchy.tree.with_attributes({"score": scores})
    return Hierarchy(
        hierarchy.basins, tree, Provenance(default_threshold=0.5, model_kind="objects")
    )


def any_pixel(rng, mask):
    if not mask.any():
        reject()
    return tuple(rng.choice(np.argwhere(mask)).tolist())


def across_a_border(rng, labels):
    """Return two pixels side by side that have different labels other than 0."""
    row, column = any_pixel(
        rng, (np.diff(labels) != 0) & (labels[:, 1:] > 0) & (labels[:, :-1] > 0)
    )
    return (row, column), (row, column + 1)


@st.composite
def corrected(draw):
    hierarchy, rng = draw(hierarchies(max_side=16)), draw(generators)
    if draw(st.booleans()):
        hierarchy = as_objects_model(hierarchy, rng)
    elif draw(st.booleans()):
        tree = hierarchy.tree.with_attributes({"score": rng.random(len(hierarchy.parents)) ** 2})
        hierarchy = Hierarchy(hierarchy.basins, tree)
    for kind in draw(st.lists(st.sampled_from(["merge", "split", "discard"]), max_size=5)):
        pixels = [any_pixel(rng, hierarchy.basins > 0) for _ in range(2 - (kind == "discard"))]
        view = {} if kind == "split" else draw(views)
        try:
            hierarchy = getattr(hierarchy, kind)(*pixels, **view)
        except ValueError as error:
            if "do not touch" not in str(error) and "two pixels" not in str(error):
                raise
    return hierarchy


def seen(hierarchy, view):
    is_objects = hierarchy.provenance.model_kind == "objects" and set(view) == {"min_area"}
    return hierarchy.objects() if is_objects or "min_score" in view else hierarchy.cut(**view)


def all_levels(hierarchy):
    """Yield every kind of cut, of the hierarchy and of a coarser one, and check its form."""
    Hierarchy(hierarchy.basins, hierarchy.tree)  # checks that joins name basins that touch
    assert_same_partition(label(hierarchy.basins, connectivity=1), hierarchy.basins)
    for one in (hierarchy, hierarchy.coarsen(n_regions=5)):
        for level in CUTS:
            labels = one.cut(**level)
            assert label(labels, connectivity=1).max() == labels.max()
            assert len(np.unique(labels[labels > 0])) == labels.max()
            yield labels


def assert_others_stay(before, after, region):
    """Check all that does not overlap a region."""
    others = (before > 0) & ~np.isin(before, before[region])
    assert_same_partition(before * others, after * np.isin(after, after[others]))


def assert_only_changed(before, after, region):
    for level in [*THRESHOLDS, {}]:
        assert_others_stay(before.cut(**level), after.cut(**level), region)
    old, new = before.objects(), after.objects()
    assert_others_stay(old, new, region)
    assert not new[(old == 0) & ~region].any()


@given(corrected(), views, generators)
def test_merged_regions_are_one_at_every_level(before, view, rng):
    shown = seen(before, view)
    first, second = across_a_border(rng, shown)
    after = before.merge(first, second, **view)
    region = np.isin(shown, [shown[first], shown[second]])
    for labels in (*all_levels(after), after.objects(), after.objects(min_score=0.99)):
        assert labels[first] > 0
        assert (labels[region] == labels[first]).all()
    assert_only_changed(before, after, region)
    for change in before.corrections:
        a, b = change.pixels[0], change.pixels[-1]
        if change.kind == "split" and np.isinf(before.distance(a, b)):
            assert np.isinf(after.distance(a, b)) != (region[a] and region[b])


@given(corrected(), generators, st.booleans())
def test_split_pixels_are_apart_at_every_level(before, rng, in_one_basin):
    first = any_pixel(rng, before.cut() > 0)
    second = any_pixel(rng, before.basins == before.basins[first] if in_one_basin else before.cut())
    assume(first != second)
    after = before.split(first, second)
    assert all(labels[first] != labels[second] for labels in all_levels(after))
    for level in THRESHOLDS:
        old, new = before.cut(**level), after.cut(**level)
        shared = (old == old[first]) & (old[first] == old[second])
        if not shared.any():
            continue
        assert_others_stay(old, new, shared)
        assert new.max() == old.max() + 1
    old, new = before.objects(), after.objects()
    if old[first] == old[second] > 0:
        assert_same_partition(old, np.where(new == new[second], new[first], new))
        assert new[first] != new[second]
    else:
        assert_same_partition(old, new)


@given(corrected(), views, generators)
def test_a_discarded_region_is_gone_from_every_level(before, view, rng):
    shown = seen(before, view)
    pixel = any_pixel(rng, shown > 0)
    after, region = before.discard(pixel, **view), shown == shown[pixel]
    assert not any(x[region].any() for x in (*all_levels(after), after.objects(min_score=0)))
    for level in THRESHOLDS:
        rest = label(before.cut(**level) * ~region, connectivity=1)
        if not any(change.kind != "discard" for change in before.corrections):
            assert_same_partition(after.cut(**level), rest)
    assert_only_changed(before, after, region)
    assert after.region_table(n_regions=3)["area"].sum() == np.count_nonzero(after.cut())
    assert after.cut(n_regions=3).max() >= min(3, after.cut(threshold=-1).max())

    restored = after.merge(pixel, pixel)
    assert all(labels[region].all() for labels in all_levels(restored))
    np.testing.assert_array_equal(restored.objects() == restored.objects()[pixel], region)


@given(hierarchies(), generators)
def test_a_split_finds_the_boundary_that_a_merge_removed(before, rng):
    shown = before.cut(n_regions=6)
    first, second = across_a_border(rng, shown)
    merged = before.merge(first, second, n_regions=6)
    assert_same_partition(merged.split(first, second).cut(n_regions=shown.max()), shown)


@given(hierarchies(masked=False), generators)
def test_objects_stay_regions_of_an_objects_models_default_cut(hierarchy, rng):
    hierarchy = as_objects_model(hierarchy, rng)
    for _ in range(4):
        first, second = across_a_border(rng, hierarchy.basins)
        with contextlib.suppress(ValueError):
            hierarchy = rng.choice([hierarchy.merge, hierarchy.split])(first, second)
        objects, regions = hierarchy.objects(), hierarchy.cut()
        assert_same_partition(objects, regions * np.isin(regions, regions[objects > 0]))


def test_corrections_are_saved_and_recolour_their_nodes(tmp_path):
    colors = {"color": np.array([[0, 0.4, 1, 0.5, 0.2, 0.5, 0.5]]).T}
    tree = Tree(4, [[0, 1], [2, 3], [1, 2]], [0.2, 0.3, 0.9], colors)
    hierarchy = Hierarchy([[1, 2, 3, 4, 4]], tree).merge((0, 1), (0, 2), threshold=0)
    hierarchy = hierarchy.split((0, 3), (0, 4)).discard((0, 0), threshold=0)
    hierarchy.save(tmp_path / "h.npz")
    for twin in (Hierarchy.load(tmp_path / "h.npz"), pickle.loads(pickle.dumps(hierarchy))):
        assert twin.cut(n_regions=9).tolist() == [[0, 1, 1, 2, 3]]
        assert twin.cut(n_regions=1).tolist() == [[0, 1, 1, 1, 2]]
        assert [change.kind for change in twin.corrections] == ["merge", "split", "discard"]
        assert twin.corrections[1].pixels == ((0, 3), (0, 4))
        assert twin.attributes["color"][twin.node_at(0, 1, threshold=0).index] == pytest.approx(0.7)


def test_discarding_part_of_an_object_trims_it_only_in_a_named_cut():
    tree = Tree(3, [[0, 1], [1, 2]], [0.6, 0.9], {"score": [0, 0, 0, 0.9, 0]})
    hierarchy = Hierarchy([[1, 2, 3]], tree)
    assert hierarchy.discard((0, 0), threshold=0).objects().tolist() == [[0, 1, 0]]
    assert hierarchy.discard((0, 0)).objects().tolist() == [[0, 0, 0]]


def test_a_volume_is_corrected_through_faces():
    volume = Hierarchy(np.repeat([1, 2], 4).reshape(2, 2, 2), Tree(2, [[0, 1]], [0.9]))
    assert volume.merge((0, 0, 0), (1, 1, 1)).cut(n_regions=2).max() == 1
    halved = volume.split((1, 0, 0), (1, 0, 1)).cut(threshold=0)
    assert halved.tolist() == [[[1, 1], [1, 1]], [[2, 3], [2, 3]]]


def test_a_tiled_hierarchy_is_corrected_on_disk(tmp_path):
    on_disk = tiled()
    loaded = on_disk.in_memory()
    first, second = across_a_border(np.random.default_rng(0), loaded.cut())
    for kind, pixels in [
        ("merge", (first, second)),
        ("split", (first, second)),
        ("discard", [first]),
    ]:
        getattr(on_disk, kind)(*pixels).save(tmp_path / kind)
        result, expected = Hierarchy.load(tmp_path / kind), getattr(loaded, kind)(*pixels)
        assert result.is_tiled
        np.testing.assert_array_equal(result.cut(), expected.cut())
        np.testing.assert_array_equal(result.objects(), expected.objects())
    with pytest.raises(ValueError, match="in_memory"):
        on_disk.split(
            *np.argwhere(loaded.basins == loaded.areas[: loaded.n_basins].argmax() + 1)[:2]
        )


@pytest.mark.parametrize(
    ("correct", "message"),
    [
        (lambda h: h.merge((0, 0), (0, 2), threshold=0), "do not touch"),
        (lambda h: h.merge((0, 0), (0, 1), threshold=0, min_score=0.5), "not both"),
        (lambda h: h.split((0, 1), (0, 1)), "two pixels"),
        (lambda h: h.discard((0, 3)), r"\(0, 3\) is masked out"),
        (lambda h: h.discard((1, 0)), "outside"),
        (lambda h: h.discard([(0, 0), (0, 1)]), "one pixel at a time"),
    ],
)
def test_impossible_corrections_are_explained(correct, message):
    with pytest.raises((ValueError, TypeError), match=message):
        correct(Hierarchy([[1, 2, 3, 0]], Tree(3, [[0, 1], [1, 2]], [0.2, 0.9])))
