"""NumPy's own files, in which networks' edge maps are often kept."""

from pathlib import Path

import numpy as np

from hierseg._base.checks import as_real_array
from hierseg.io._decoder import Page, check_declared_size


class NpyDecoder:
    n_pages = 1

    def __init__(self, path: Path) -> None:
        mapped = np.load(path, mmap_mode="r", allow_pickle=False)
        self._values = np.atleast_3d(as_real_array(mapped, "its array", ndim=(2, 3)))
        check_declared_size(*self._values.shape)

    def decode(self, page: int, *, as_stored: bool) -> Page:
        return Page(np.array(self._values))
