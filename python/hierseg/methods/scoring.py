"""Networks that score borders or nodes, one column of features at a time."""

from hierseg._base.types import Floats
from hierseg.model.network import Network, sigmoid


def predict(scorer: Network, features: Floats) -> Floats:
    """Map (F, N) features to N numbers from 0 to 1."""
    # To the network, the columns are the pixels of an image with one row.
    return sigmoid(scorer(features[:, None])["score"].ravel())
