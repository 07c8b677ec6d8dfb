"""`segment_tiled` on worker processes."""

import os
import time

import dask.array as da
import zarr
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

from hierseg import Hierarchy
from tiled_scenes import PHOTO, assert_same, tiled

STRIP = PHOTO[:70]  # 20 tiles


def test_a_cluster_gives_the_local_result_though_a_worker_dies(tmp_path, capsys):
    local, store, death = tiled(STRIP), tmp_path / "store", tmp_path / "death"
    this_process = os.getpid()

    def die_once_midway(block):
        """Let the other worker finish a tile first."""
        if os.getpid() == this_process or not any(store.glob("run-*")):
            return block
        try:
            death.touch(exist_ok=False)
        except FileExistsError:
            return block
        deadline = time.monotonic() + 10
        while not any(store.glob("run-*/graphs/[0-9]*.npz")) and time.monotonic() < deadline:
            time.sleep(0.01)
        os._exit(1)

    image = da.from_array(STRIP, chunks=(70, 100, 3))
    image = da.hstack([image[:, :500], image[:, 500:].map_blocks(die_once_midway, meta=STRIP[:0])])
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    # Without a dashboard the scheduler still answers health checks, by default on a fixed port.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        hierarchy = tiled(image, store, progress=True)
        hierarchy.to_zarr(tmp_path / "labels.zarr", n_regions=7)
        assert_array_equal(hierarchy.boundaries(), local.in_memory().boundaries())
    assert death.exists()
    assert "20/20" in capsys.readouterr().err
    assert_same(Hierarchy.load(store), local)
    assert_array_equal(zarr.open_array(tmp_path / "labels.zarr")[:], local.cut(n_regions=7))
