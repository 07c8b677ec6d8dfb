"""The weights behind Berkeley's published results, from which our ascent starts."""

import numpy as np

from hierseg._base.types import Floats
from hierseg.model import Palette

_HALF_DISC = 8  # Berkeley's half-disc histograms sum to this, and ours to 1

# The cues have a row of weights for mPb, and one for gPb.
PUBLISHED: dict[Palette, dict[str, Floats]] = {
    "color": {
        "cues": np.float32(_HALF_DISC * 1e-4)
        * np.array(
            [
                [146, 145, 163, 210, 243, 287, 166, 185, 204, 101, 111, 141],
                [0, 0, 39, 50, 58, 69, 40, 44, 49, 24, 27, 170],
            ],
            np.float32,
        ),
        "spectral": np.array(0.0074, np.float32),
        "sigmoid": np.array([11.1189, -2.7487], np.float32),
    },
    "grey": {
        "cues": np.float32(_HALF_DISC * 1e-4)
        * np.array([[245, 220, 233, 208, 210, 229], [0, 0, 54, 48, 49, 264]], np.float32),
        "spectral": np.array(0.0090, np.float32),
        "sigmoid": np.array([11.1189, -2.7487], np.float32),
    },
}
