"""Mining on a local cluster of processes."""

import os
import signal
import socket

import pytest

import incdb
from incdb.mining import remote
from tests.checks import assert_exact

dask = pytest.importorskip("dask", reason="needs the dask extra")
distributed = pytest.importorskip("distributed", reason="needs the dask extra")


def test_a_build_is_exact_though_a_worker_is_killed_midway(shop, model, monkeypatch):
    shop.execute("SELECT setseed(0)")
    shop.execute(
        "CREATE TABLE sales AS SELECT n / 5 AS basket, (random() ^ 2 * 40)::int AS item"
        " FROM generate_series(1, 2000) n"
    )
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    # Dask would try for 30 s to fetch a result from the dead worker.
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "3s"})
    with impatient, distributed.LocalCluster(**options) as cluster:
        in_order_on, results = remote.in_order_on, []

        def killing_a_worker(*arguments, **options):
            for result in in_order_on(*arguments, **options):
                results.append(result)
                if len(results) == 2:
                    os.kill(cluster.workers[0].pid, signal.SIGKILL)
                yield result

        monkeypatch.setattr(remote, "in_order_on", killing_a_worker)
        model.attach("sales", "basket", "item", min_count=3, dask=cluster.scheduler_address)
    assert len(results) > 8
    assert_exact(shop)


def test_a_cluster_that_does_not_answer_changes_nothing(mined, shop, monkeypatch):
    model = mined("ab ab c", min_count=2)
    monkeypatch.setattr(remote, "WAIT_SECONDS", 0.3)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(incdb.Error, match="leave --dask out"):
            model.set(min_count=1, dask=f"tcp://127.0.0.1:{unheard.getsockname()[1]}")
    assert shop.execute("SELECT min_count FROM incdb.status").fetchone() == (2,)
    assert_exact(shop)
