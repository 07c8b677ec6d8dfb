"""Where pixels lie and how large they are."""

from hierseg._space.bands import Bands
from hierseg._space.image import GeoImage, bands_of, place_of
from hierseg._space.place import NOWHERE, Place, Transform

__all__ = ["NOWHERE", "Bands", "GeoImage", "Place", "Transform", "bands_of", "place_of"]
