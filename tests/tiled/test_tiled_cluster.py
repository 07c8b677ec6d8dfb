"""`segment_tiled` on worker processes."""

import os
import subprocess
import sys
import time

import dask.array as da
import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster, get_task_stream
from distributed.protocol import deserialize, serialize
from numpy.testing import assert_array_equal

from hierseg import Hierarchy
from hierseg.tiled.raster import open_raster
from tiled_scenes import PHOTO, assert_same, save_geotiff, tiled

STRIP = PHOTO[:70]  # 20 tiles


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_windows_can_be_sent_between_workers(dtype, tmp_path):
    image = STRIP.astype(dtype)
    raster = open_raster(save_geotiff(tmp_path / "a.tif", image))
    window = slice(0, 9), slice(0, 9)
    for part in (raster.source.read(window), raster.part(window).compute()):
        assert_array_equal(deserialize(*serialize(part)), image[window])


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
        np.save(tmp_path / "a.npy", STRIP[:, :70])
        arguments = ["segment", tmp_path / "a.npy", "-o", tmp_path, "--tile-size", 64, "--cluster"]
        command = [sys.executable, "-m", "hierseg", *arguments, cluster.scheduler_address]
        with get_task_stream() as stream:
            subprocess.run(list(map(str, command)), check=True, capture_output=True, timeout=200)
        assert stream.data
        assert_array_equal(hierarchy.boundaries(), local.in_memory().boundaries())
    assert death.exists()
    assert "20/20" in capsys.readouterr().err
    assert_same(Hierarchy.load(store), local)
    assert_array_equal(zarr.open_array(tmp_path / "labels.zarr")[:], local.cut(n_regions=7))
