from hierseg._base.types import Floats
from hierseg._core.image import Network

def describe(thumbnail: Floats, encoder: Network) -> Floats: ...
