"""GeoJSON is valid and covers its own pixels, wherever they lie."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from rasterio.warp import transform as reproject
from scipy import ndimage

from hierseg.export import to_geojson
from strategies import generators

HEIGHT, WIDTH = SHAPE = 20, 30
ROWS, COLUMNS = np.indices(SHAPE)
ROTATED = "+proj=ob_tran +o_proj=longlat +o_lat_p=10 +lon_0=20 +datum=WGS84"
MAPS = {
    "UTM over 180": ("EPSG:32660", (1e4, 0, 6e5, 0, -1e4, 7e6)),
    "Albers over 180": ("EPSG:3338", (1e5, 0, -2.2e6, 0, -1e5, 2.4e6)),
    "Mercator over 180": ("EPSG:3857", (1e4, 0, 1.99e7, 0, -1e4, -1.8e6)),
    "pole in a pixel": ("EPSG:3413", (2e5, 0, -3.03e6, 0, -2e5, 2.07e6)),
    "pole at a corner": ("EPSG:3031", (2e5, 0, -3e6, 0, -2e5, 2e6)),
    "pole on a side, upside down": ("EPSG:3031", (30, 0, -440, 0, 30, -300)),
    "pole on the frame": ("EPSG:3413", (2e5, 0, 0, 0, -2e5, 2e6)),
    "past the equator": ("EPSG:3413", (2e6, 0, -3.03e7, 0, -2e6, 2.07e7)),
    "global EASE": ("EPSG:6933", (17367530.45 / 15, 0, -17367530.45, 0, -731454.083, 7314540.83)),
    "global": ("EPSG:4326", (12, 0, -180, 0, -9, 90)),
    "0 to 360": ("EPSG:4326", (12, 0, 0, 0, -9, 90)),
    "centres on the poles": ("EPSG:4326", (12, 0, -186, 0, -9.4, 94)),
    "both poles": (ROTATED, (9, 0, -45, 0, -4, 40)),
    "south-west axes": ("EPSG:2065", (10, 0, 1e6, 0, -10, 7e5)),
}


def shapes_of(labels, crs, transform, **options):
    features = to_geojson(labels, crs=crs, transform=transform, **options)["features"]
    shapes = np.array([shapely.geometry.shape(feature["geometry"]) for feature in features])
    assert shapely.is_valid(shapes).all()
    assert {shape.geom_type for shape in shapes} <= {"Polygon", "MultiPolygon"}
    assert shapely.equals_exact(shapes, shapely.orient_polygons(shapes)).all()
    assert (np.abs(shapely.total_bounds(shapes)) <= [180, 90] * 2).all()
    return shapes


def assert_covers(labels, crs, transform, checked=...):
    a, _, c, _, e, f = transform
    centres = a * (COLUMNS[checked].ravel() + 0.5) + c, e * (ROWS[checked].ravel() + 0.5) + f
    x, y = np.array(reproject(crs, "EPSG:4326", *centres))
    shapes = shapes_of(labels, crs, transform)[:, None]
    found = shapely.intersects_xy(shapes, (x + 180) % 360 - 180, y)
    assert (found == (labels[checked].ravel() == np.unique(labels[labels > 0])[:, None])).all()


@pytest.mark.parametrize("name", MAPS)
@settings(max_examples=3)
@given(rng=generators)
def test_each_pixel_lies_in_its_own_feature_alone(name, rng):
    labels = ndimage.gaussian_filter(rng.random((4, *SHAPE)), (0, 1.5, 1.5)).argmax(axis=0)
    assert_covers(labels, *MAPS[name])
    shapes_of(labels, *MAPS[name], simplify=2)


@pytest.mark.parametrize("name", MAPS)
def test_the_whole_frame_and_rings_around_its_middle(name):
    assert_covers(np.ones(SHAPE, int), *MAPS[name])
    assert_covers(1 + np.hypot(ROWS - 9.5, COLUMNS - 14.5).astype(int) // 4 % 2, *MAPS[name])


def test_a_raster_past_180_is_cut_there():
    (region,) = shapes_of(np.ones(SHAPE, int), "EPSG:4326", (1, 0, 165, 0, -1, -30))
    assert region.equals(shapely.box(165, -50, 180, -30) | shapely.box(-180, -50, -165, -30))


def test_a_view_from_space_needs_the_space_masked():
    place = "+proj=ortho +lon_0=170 +R=6371000", (7e5, 0, -10.5e6, 0, -7e5, 7e6)
    radii = 7e5 * np.hypot(ROWS - 9.5, COLUMNS - 14.5)
    labels = 1 + (COLUMNS > 12)
    assert_covers(labels * (radii < 6.371e6), *place, checked=radii < 5e6)
    with pytest.raises(ValueError, match="off the globe, so mask them"):
        shapes_of(labels, *place)
