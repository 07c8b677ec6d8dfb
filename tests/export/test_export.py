"""Each export, read by the library that it is for."""

import json

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.cluster import hierarchy as clustering

from hierseg import Hierarchy, Provenance, _core
from hierseg.export import to_coco, to_geojson, to_polygons
from strategies import hierarchies, hierarchy_of, label_images

shapely = pytest.importorskip("shapely")
higra = pytest.importorskip("higra")
pyogrio = pytest.importorskip("pyogrio")
rasterio = pytest.importorskip("rasterio")

UTM = (10, 0, 500_000, 0, -10, 4_000_000)
TURNED = (0.3, 0.1, 412_345.678, 0.1, -0.3, 5_123_456.789)
cuts = st.builds(lambda h, count: h.cut(n_regions=count), hierarchies(), st.integers(1, 30))


def patches(labels):
    return _core.partition.connected_components(np.int32(labels))


def pixel_centres(labels):
    rows, columns = np.indices(labels.shape) + 0.5
    return columns, rows


def assert_coverage(polygons):
    polygons = list(polygons)
    assert shapely.is_valid(polygons).all()
    assert shapely.coverage_is_valid(polygons)
    for part in shapely.get_parts(polygons):
        assert part.exterior.is_ccw
        assert not any(hole.is_ccw for hole in part.interiors)


@given(label_images() | cuts)
def test_polygons_cover_exactly_their_pixels(labels):
    assume(labels.any())
    polygons = to_polygons(labels)
    assert list(polygons) == np.unique(labels[labels > 0]).tolist()
    assert_coverage(polygons.values())
    for label, polygon in polygons.items():
        assert polygon.area == (labels == label).sum()
        assert (shapely.contains_xy(polygon, *pixel_centres(labels)) == (labels == label)).all()


@given(label_images() | cuts, st.sampled_from([0.8, 2, 5, 100]), st.sampled_from([None, TURNED]))
def test_simplified_polygons_leave_no_gaps_or_overlaps(labels, tolerance, transform):
    assume(labels.any())
    exact = to_polygons(labels, transform=transform)
    simple = to_polygons(labels, simplify=tolerance, transform=transform)
    assert list(simple) == list(exact)
    assert_coverage(simple.values())
    unions = (shapely.union_all(list(polygons.values())) for polygons in (exact, simple))
    assert shapely.symmetric_difference(*unions).area < 1e-6


def test_simplifying_straightens_a_staircase():
    polygons = to_polygons(np.tri(50, dtype=int) + 1, simplify=2)
    assert all(len(polygon.exterior.coords) <= 7 for polygon in polygons.values())


def test_nothing_but_zeros_exports_nothing():
    blank = np.zeros((2, 2), int)
    assert to_polygons(blank, simplify=1) == {}
    assert to_geojson(blank, transform=UTM, crs="EPSG:32633")["features"] == []
    assert to_coco({"a.png": blank})["annotations"] == []


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:32633", UTM),
        (rasterio.CRS.from_epsg(31467).to_wkt(), (5, 1, 3_500_000, 1, -5, 5_500_000)),
        ("EPSG:4326", rasterio.Affine(0.001, 0, -70, 0, -0.001, -33)),
        ("EPSG:32660", (100, 0, 822_000, 0, -100, 1_000_000)),
    ],
    ids=["utm", "northing first", "degrees", "antimeridian"],
)
def test_gdal_finds_each_pixel_inside_its_geojson_feature(tmp_path, crs, transform):
    from rasterio.warp import transform as reproject

    source = hierarchy_of(np.random.default_rng(0).random((12, 150)))
    hierarchy = Hierarchy(source.basins, source.tree, Provenance(crs=crs, transform=transform))
    hierarchy.to_geojson(path := tmp_path / "regions.geojson", n_regions=9)
    meta, _, geometries, (numbers, areas, *_) = pyogrio.raw.read(path)
    assert meta["crs"] == "EPSG:4326"
    polygons = shapely.from_wkb(geometries)
    assert_coverage(polygons)
    labels = hierarchy.cut(n_regions=9).ravel()
    rows, columns = np.indices(hierarchy.shape).reshape(2, -1)
    on_map = rasterio.transform.xy(rasterio.Affine(*tuple(transform)[:6]), rows, columns)
    places = reproject(crs, "EPSG:4326", *on_map)
    for label, area, polygon in zip(numbers, areas, polygons, strict=True):
        np.testing.assert_array_equal(shapely.contains_xy(polygon, *places), labels == label)
        assert area == (labels == label).sum()


def test_a_long_straight_border_follows_its_curve_on_the_globe():
    from rasterio.warp import transform as reproject

    labels = np.repeat([[1], [2]], 10_001, axis=1)
    features = to_geojson(labels, transform=UTM, crs="EPSG:32633")["features"]
    polygons = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert_coverage(polygons)
    middle = reproject("EPSG:32633", "EPSG:4326", [550_000], [3_999_995])
    assert shapely.contains_xy(polygons[0], *middle).all()


def test_geojson_without_a_crs_is_in_pixels():
    geometry = to_geojson([[0, 3]])["features"][0]["geometry"]
    assert shapely.geometry.shape(geometry).bounds == (1, 0, 2, 1)


@pytest.mark.parametrize("crs", ['LOCAL_CS["site",UNIT["metre",1]]', "EPSG:0", "PROJCS[oops"])
def test_a_crs_with_no_place_on_earth_is_refused(crs):
    with pytest.raises(ValueError, match="to_polygons keeps"):
        to_geojson([[1]], transform=UTM, crs=crs)


def test_a_crs_cannot_make_gdal_open_a_file(tmp_path):
    (path := tmp_path / "crs.prj").write_text(rasterio.CRS.from_epsg(32633).to_wkt())
    with pytest.raises(ValueError, match="crs must be a code"):
        to_geojson([[1]], transform=UTM, crs=str(path))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pycocotools on NumPy 2
@given(label_images(), label_images())
def test_pycocotools_decodes_each_region(tmp_path, first, second):
    from pycocotools import coco, mask

    images = {"a.png": first, "b.png": second * 1000}
    (path := tmp_path / "coco.json").write_text(json.dumps(to_coco(images)))
    dataset = coco.COCO(path)
    for image in dataset.loadImgs(dataset.getImgIds()):
        labels = images[image["file_name"]]
        painted = np.zeros_like(labels)
        for region in dataset.loadAnns(dataset.getAnnIds(image["id"])):
            painted += np.int32(region["label"]) * dataset.annToMask(region)
            assert mask.area(dataset.annToRLE(region)) == region["area"]
            assert mask.toBbox(dataset.annToRLE(region)).tolist() == region["bbox"]
        np.testing.assert_array_equal(painted, labels)


@given(hierarchies(), st.floats(0, 0.875, width=32))
def test_scipy_cuts_the_linkage_as_we_cut(hierarchy, threshold):
    assume(hierarchy.n_basins > 1)
    linkage = hierarchy.to_linkage()
    assert clustering.is_valid_linkage(linkage, throw=True)
    assert clustering.is_monotonic(linkage)
    clusters = np.append(0, clustering.fcluster(linkage, threshold, "distance"))
    expected = hierarchy.cut(threshold=threshold)
    assert clusters.max() == expected.max()
    np.testing.assert_array_equal(patches(clusters[hierarchy.basins]), patches(expected))


def test_dendrogram_draws_the_linkage():
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    hierarchy = hierarchy_of(np.random.default_rng(0).random((40, 40))).coarsen(n_regions=20)
    assert sorted(clustering.dendrogram(hierarchy.to_linkage(), ax=axes)["leaves"]) == [*range(20)]


@given(hierarchies(), st.floats(0, 0.875, width=32))
def test_higra_cuts_our_tree_as_we_cut(hierarchy, threshold):
    tree, altitudes = hierarchy.to_higra()
    theirs = higra.labelisation_horizontal_cut_from_threshold(tree, altitudes, threshold)
    theirs = (theirs.reshape(hierarchy.shape) + 1) * (hierarchy.basins > 0)
    np.testing.assert_array_equal(patches(theirs), patches(hierarchy.cut(threshold=threshold)))
    areas = higra.attribute_area(tree)[hierarchy.basins.size :]
    np.testing.assert_array_equal(areas[: len(hierarchy.areas)], hierarchy.areas)


@given(hierarchies())
def test_the_way_through_higra_keeps_the_contour_map(hierarchy):
    back = Hierarchy.from_higra(*hierarchy.to_higra(), mask=hierarchy.basins > 0)
    np.testing.assert_array_equal(back.ucm2(), hierarchy.ucm2())


@pytest.mark.parametrize(
    "build", [higra.watershed_hierarchy_by_area, higra.bpt_canonical, higra.mean_pb_hierarchy]
)
def test_higras_own_hierarchies_keep_their_saliency(build):
    graph = higra.get_4_adjacency_graph((20, 30))
    weights = np.random.default_rng(0).random(graph.num_edges())
    tree, altitudes = build(graph, weights)[-2:]
    hierarchy = Hierarchy.from_higra(tree, altitudes)
    ends = (np.column_stack(np.unravel_index(end, (20, 30))) for end in graph.edge_list())
    expected = higra.saliency(tree, altitudes) / max(altitudes.max(), 1)
    np.testing.assert_allclose(hierarchy.distance(*ends), expected, atol=1e-6)


def test_a_bare_higra_tree_needs_its_leaves():
    tree, altitudes = higra.Tree([3, 3, 4, 4, 4]), [0, 0, 0, 2, 5]
    with pytest.raises(ValueError, match="leaves="):
        Hierarchy.from_higra(tree, altitudes)
    with pytest.raises(ValueError, match="never above their parent's"):
        Hierarchy.from_higra(tree, [0, 0, 0, 5, 2], leaves=[[0, 1, 2]])
    hierarchy = Hierarchy.from_higra(tree, altitudes, leaves=[[0, 1, 1, 2]], max_altitude=8)
    assert hierarchy.heights.tolist() == [0, 0, 0, 0.25, 0.625]
