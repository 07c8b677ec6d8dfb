"""`segment_tiled` on worker processes."""

import multiprocessing
import os

import dask.array as da
import zarr
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

from hierseg import Hierarchy
from tiled_scenes import SMALL, assert_same, tiled


def test_a_cluster_gives_the_local_result_though_a_worker_dies(tmp_path, capsys):
    local, store, death = tiled(), tmp_path / "store", tmp_path / "death"

    def die_once_midway(block):
        is_midway = any(store.glob("run-*/graphs/[0-9]*.npz"))
        if is_midway and multiprocessing.parent_process() and not death.exists():
            death.touch()
            os._exit(1)
        return block

    # Small chunks, so that some are still to be read when the first tile is done.
    image = da.from_array(SMALL, chunks=(50, 25, 3)).map_blocks(die_once_midway, meta=SMALL[:0])
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster),
    ):
        hierarchy = tiled(image, store, progress=True)
        hierarchy.to_zarr(tmp_path / "labels.zarr", n_regions=7)
        assert_array_equal(hierarchy.boundaries(), local.boundaries())
    assert death.exists()
    assert "6/6" in capsys.readouterr().err
    assert_same(Hierarchy.load(store), local)
    assert_array_equal(zarr.open_array(tmp_path / "labels.zarr")[:], local.cut(n_regions=7))
