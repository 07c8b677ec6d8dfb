"""Where pixels lie and how large they are."""

from hierseg._space.image import GeoImage, place_of
from hierseg._space.place import NOWHERE, Place, Transform

__all__ = ["NOWHERE", "GeoImage", "Place", "Transform", "place_of"]
