import threading

import numpy as np

import oriframe as of
from tests.support.samples import make_trap_model

#: Ends a test that would otherwise hang.
TIMEOUT = 60


def test_stopped_milp_keeps_incumbent_and_bound():
    model, stop = make_trap_model(30), threading.Event()
    icm_energy = of.solve(model, "icm").energy

    def stop_at_improvement(progress):
        if progress.energy < icm_energy:
            stop.set()

    result = of.solve(model, "milp", stop=stop, observers=[stop_at_improvement], time_limit=TIMEOUT)
    assert result.status == "feasible"
    assert result.energy < icm_energy
    trivial_bound = np.minimum(model.factors[0].weights, 0).sum() - 1000
    assert trivial_bound + 199 < result.lower_bound


def test_root_work_stops_root_node_with_valid_bound():
    rng = np.random.default_rng(0)
    scopes = rng.permuted(np.tile(np.arange(40), (90, 1)), axis=1)[:, :4]
    prices = of.Unary(np.outer(rng.integers(10, 30, 40), [0, 1]))
    model = of.Model([2] * 40, [prices, of.Linear(scopes, 1, lower=1)])
    stopped, optimum = of.solve(model, {"use": "milp", "root_work": 1}), of.solve(model, "milp")
    assert 0 < stopped.lower_bound < optimum.lower_bound == optimum.energy <= stopped.energy
