"""Comparisons in worker processes and on a Dask cluster."""

import contextlib
import importlib
import os
import subprocess
import sys

import attrs
import joblib
import numpy as np
import pytest

import oriframe as of
from tests.comparison.conftest import compare_once, make_chain, replace_text


def test_crashing_worker_fails_only_its_row():
    @attrs.frozen
    class Crashing(of.Solver):
        def minimise(self, problem, run):
            os._exit(1)

    @attrs.frozen
    class ValidSolver(of.Solver):
        def minimise(self, problem, run):
            return of.Solution(np.array([1]), lower_bound=0)

    # With no factors there is no kernel to load, so a worker starts without importing Numba.
    rows = of.compare([of.Model([2])], [Crashing(), ValidSolver()], jobs=2).rows
    assert [row.status for row in rows] == ["error", "optimal"]


PARENT_SCRIPT = """
import os, time, oriframe as of

class BlockingSolver(of.Solver):
    def minimise(self, problem, run):
        os.write(1, b"%d\\n" % os.getpid())
        time.sleep(600)

of.compare([of.Model([2])], [BlockingSolver], seed=[0, 1], jobs=2)
"""


def test_workers_exit_when_parent_is_killed():
    command = [sys.executable, "-c", PARENT_SCRIPT]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        worker_pids = [int(parent.stdout.readline()) for _ in range(2)]
        parent.kill()
        try:
            # The workers share the pipe, so it ends only when all have exited.
            assert parent.communicate(timeout=60)[0] == b""
        except subprocess.TimeoutExpired:
            for pid in worker_pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, 9)
            raise


def test_multiprocessing_backend_runs_current_code_and_journals_rows(plugin_files):
    plugin = importlib.import_module("my_plugin")
    with joblib.parallel_config("multiprocessing"):
        results = [compare_once(plugin.Constant, jobs=2) for _ in range(2)]
        replace_text("lazy_helper.py", "0", "1 + 1")
        results.append(compare_once(plugin.Constant, jobs=2))
    assert results == [(0, False), (0, True), (2, False)]


def test_compare_runs_on_dask_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "n_workers": 1}
    with distributed.LocalCluster(dashboard_address=None, **options) as cluster:
        models = [make_chain(1), tmp_path / "missing.uai", make_chain(2)]
        rows = of.compare(models, ["exhaustive"], scheduler=cluster.scheduler_address).rows
        log = cluster.scheduler.transition_log
    assert [rows[0].energy, rows[1].status, rows[2].energy] == [1, "error", 2]
    assert len({step.key for step in log}) == 3
