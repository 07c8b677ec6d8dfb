"""Areas on the ground, against formulas for the ellipsoid."""

from dataclasses import replace

import numpy as np
import pyogrio.raw
import pytest
from numpy.testing import assert_allclose

import hierseg
from hierseg._space import GeoImage, Place
from hierseg.export import to_geojson, write_geopackage
from hierseg.regions import region_table
from hierseg.tree import Tree

RADIUS, ECCENTRICITY = 6_378_137, 0.08181919084262
WORLD = Place(crs="EPSG:4326", transform=(1, 0, -180, 0, -1, 90))


def zone(south, north):
    """The area of the WGS 84 ellipsoid between two parallels."""
    sines = np.sin(np.radians([south, north]))
    q = sines / (1 - (ECCENTRICITY * sines) ** 2) + np.arctanh(ECCENTRICITY * sines) / ECCENTRICITY
    return np.pi * RADIUS**2 * (1 - ECCENTRICITY**2) * (q[1] - q[0])


def map_area(crs, transform, shape=(10, 10)):
    return region_table(np.ones(shape, int), crs=crs, transform=transform)["map_area"].item()


def test_every_output_gives_the_zones_of_the_globe_their_areas(tmp_path):
    import dask.array as da

    labels = np.repeat(np.arange(1, 7), 30)[:, None].repeat(360, axis=1)
    expected = [zone(north - 30, north) for north in range(90, -90, -30)]
    assert_allclose(region_table(labels, place=WORLD)["map_area"], expected, rtol=1e-3)
    features = to_geojson(labels, place=WORLD)["features"]
    assert_allclose([f["properties"]["map_area"] for f in features], expected, rtol=1e-3)
    write_geopackage(tmp_path / "a.gpkg", da.from_array(labels, 70), place=WORLD)
    *_, (areas,) = pyogrio.raw.read(tmp_path / "a.gpkg", columns=["map_area"])
    assert_allclose(areas, expected, rtol=1e-3)


def test_web_mercator_is_measured_on_the_ground():
    north, south = (RADIUS * np.arcsinh(np.tan(np.radians(latitude))) for latitude in (75, 40))
    transform = (np.radians(1) * RADIUS / 50, 0, 0, 0, (south - north) / 500, north)
    found = map_area("EPSG:3857", transform, (500, 50))
    assert found == pytest.approx(zone(40, 75) / 360, rel=1e-3)


@pytest.mark.parametrize(
    ("crs", "transform", "expected"),
    [
        ("EPSG:4326", (1e-7, 0, 200, 0, -1e-7, 60), zone(60 - 1e-3, 60) / 360e9),
        ("EPSG:4326", (0, 0.1, 10, 0.1, 0, 50), zone(50, 51) / 360),
        ("EPSG:3413", (100, 0, -500, 0, -100, 500), 1e6 / 0.96986**2),  # the scale at the pole
        ("IAU_2015:49900", (0.01, 0, 0, 0, -0.01, 0.05), (3_396_190 * np.radians(0.1)) ** 2),
    ],
    ids=["centimetres", "turned", "pole", "Mars"],
)
def test_other_maps_give_square_metres(crs, transform, expected):
    assert map_area(crs, transform) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("crs", "x", "y"),
    [
        ("EPSG:32633", 200_000, 4e6),
        ("EPSG:2263", 1e6, 2e5),  # in feet
        ("EPSG:6933", 0, 7e6),
        ('LOCAL_CS["site",UNIT["metre",1]]', 0, 0),
        (None, 0, 0),
    ],
)
def test_a_map_that_is_true_to_scale_keeps_its_units(crs, x, y):
    assert map_area(crs, (3, 0, x, 0, -3, y)) == 900


def test_pixels_off_the_globe_do_not_spoil_the_others():
    labels = np.zeros((21, 21), int)
    labels[10, 10], labels[10, 1] = 1, 2
    crs, transform = "+proj=ortho +R=6371000", (7e5, 0, -7.35e6, 0, -7e5, 7.35e6)
    middle, rim = region_table(labels, crs=crs, transform=transform)["map_area"]
    assert middle == pytest.approx(7e5**2, rel=0.01)
    assert rim > 5 * middle


def test_the_minimum_area_follows_the_latitude():
    basins = np.repeat(np.arange(1, 10), 10)[:, None]  # ten degrees each, from the pole
    tree = Tree(9, np.column_stack([range(8), range(1, 9)]), np.linspace(0.1, 0.9, 8))
    hierarchy = hierseg.Hierarchy(basins, tree, hierseg.Provenance().placed(WORLD))
    table = hierarchy.cut_table(threshold=0, min_map_area=1.01 * zone(60, 70) / 360)
    assert table[1:].tolist() == [1, 1, 1, 2, 3, 4, 5, 6, 7]
    scores = {"score": [0.9] * 9 + [0] * 8}
    scored = replace(hierarchy, tree=replace(tree, attributes=scores))
    assert scored.objects(min_map_area=0.99 * zone(60, 70) / 360).max() == 7


def test_tiles_agree_on_the_minimum_area():
    squares = 1.0 * (np.indices((160, 64)) // 16).sum(axis=0) % 2
    image = GeoImage(squares).placed("EPSG:4326", (0.5, 0, 0, 0, -0.5, 85))
    tiled = hierseg.segment_tiled(image, tile_size=64, progress=False)
    tables = [h.cut_table(min_map_area=4e11) for h in (tiled, tiled.in_memory())]
    assert tables[0].tolist() == tables[1].tolist()
    assert 1 < tables[0].max() < tiled.cut_table().max()
    assert tiled.region_table(min_map_area=4e11)["map_area"].min() >= 4e11
