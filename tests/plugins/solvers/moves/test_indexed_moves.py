"""Moves and Kovtun's test on sparse label sets, label costs and P^n cliques."""

import itertools
import tracemalloc

import attrs
import numpy as np
import pytest

import oriframe as of
from oriframe.plugin_api import MaxFlow
from oriframe_plugins.algorithms.moves import potts_expansion
from oriframe_plugins.maxflow.bk import BK

VARIABLE_COUNT, LABEL_COUNT = 6, 40
#: The labels that the random models allow.
LABELS = np.array([0, 7, 20, 39])
#: The kinds of term for which every expansion is one exact cut.
EXACT_KINDS = ["potts", "metric", "label_costs", "cliques", "potts label_costs cliques metric"]


def draw_model(kinds, seed):
    """Return a sparse model with ties, and its allowed labels."""
    rng, n = np.random.default_rng(seed), VARIABLE_COUNT
    allowed = [np.sort(rng.choice(LABELS, rng.integers(1, 4), replace=False)) for _ in range(n)]
    variables, unit = np.arange(n).repeat(list(map(len, allowed))), 0.1 if seed % 2 else 1
    costs = unit * rng.integers(-2, 6, len(variables))
    factors = [of.SparseUnary(variables, np.concatenate(allowed), costs)]
    distances = np.abs(np.subtract.outer(*[np.arange(LABEL_COUNT)] * 2))
    for kind in kinds.split():
        edges = np.array([rng.choice(n, 2, replace=False) for _ in range(7)])
        weights = unit * rng.integers(0, 4, len(edges))
        cliques = [rng.choice(n, size, replace=False) for size in (4, 5, 6)]
        match kind:
            case "potts":
                factors.append(of.Potts(edges, weights))
            case "metric":
                factors.append(of.Pairwise(edges, np.minimum(distances, 15) / 8, weights))
            case "nonmetric":
                table = np.where(distances == 13, np.inf, rng.integers(4, size=distances.shape))
                factors.append(of.Pairwise(edges[:4], table))
            case "label_costs":
                for scope in None, *cliques[: seed % 3]:
                    factors.append(of.LabelCost(unit * rng.integers(9, size=LABEL_COUNT), scope))
            case "cliques":  # a clique saturates once half of it dissents
                slopes = unit * rng.integers(1, 4, 3)
                factors.append(of.HigherOrderPotts(cliques, slopes * [2, 2.5, 1], slopes))
            case "wide_cliques":
                factors.append(of.HigherOrderPotts(cliques, [9, np.inf, 5], [unit, 2, 1]))
            case "hard_clique":
                factors.append(of.HigherOrderPotts(cliques[0][:3], np.inf))
            case "triple":
                factors.append(of.Function(cliques[0][None, :3], lambda _, x: x.sum(axis=1) % 5))
    return of.Model(np.full(n, LABEL_COUNT), factors), allowed


def compute_min_energy(model, choices):
    return min(map(model.energy, itertools.product(*choices)))


def compute_best_expansion(model, allowed, labels):
    return min(
        compute_min_energy(
            model, [{a, label} & set(row) for a, row in zip(labels, allowed, strict=True)]
        )
        for label in LABELS
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kinds", EXACT_KINDS)
def test_no_expansion_improves_the_result(kinds, seed):
    model, allowed = draw_model(kinds, seed)
    init = [row[-1] for row in allowed]
    for pipeline in {"use": "expansion", "warm_up": 0}, "expansion", "rrr":
        result = of.solve(model, pipeline, init=init if seed % 3 else None)
        assert "lowering" not in [stage.name for stage in result.stages]
        assert result.energy <= compute_best_expansion(model, allowed, result.labels) + 1e-9


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kinds", ["wide_cliques potts", "hard_clique", "nonmetric label_costs"])
def test_no_single_change_improves_an_inexact_expansion(kinds, seed):
    model, allowed = draw_model(kinds, seed)
    result = of.solve(model, "expansion")
    for variable, row in enumerate(allowed):
        choices = [row if i == variable else [label] for i, label in enumerate(result.labels)]
        assert result.energy <= compute_min_energy(model, choices) + 1e-9


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("kinds", "move"),
    [("label_costs potts", "graphcut"), ("cliques label_costs triple", "elimination")],
)
def test_user_move_solver_gets_exact_moves(kinds, move, seed):
    model, allowed = draw_model(kinds, seed)
    result = of.solve(model, {"use": "expansion", "move": move})
    assert result.energy <= compute_best_expansion(model, allowed, result.labels) + 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_fusion_of_label_costs_is_optimal(seed):
    model, allowed = draw_model("label_costs potts", seed)
    init, proposal = ([row[k] for row in allowed] for k in (0, -1))
    fusion = {"use": "fusion", "proposals": [proposal], "move": "elimination"}
    expected = compute_min_energy(model, zip(init, proposal, strict=True))
    assert of.solve(model, fusion, init=init).energy == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kinds", ["potts", "label_costs potts", "cliques", "wide_cliques"])
def test_reduce_fixes_only_optimal_labels(kinds, seed):
    model, allowed = draw_model(kinds, seed)
    result = of.solve(model, {"preprocess": ["reduce"], "solver": "expansion"})
    assert "skipped" not in result.stages[0].figures
    rows = zip(result.labels, result.persistent, allowed, strict=True)
    choices = [[label] if is_fixed else row for label, is_fixed, row in rows]
    assert compute_min_energy(model, choices) == pytest.approx(compute_min_energy(model, allowed))


def make_chain(variable_count, label_count, seed=0):
    """Return a Potts chain in which each variable allows 3 labels near its index."""
    rng, variables = np.random.default_rng(seed), np.arange(variable_count)
    labels = (variables[:, None] * label_count // variable_count + [0, 1, 2]) % label_count
    unary = of.SparseUnary(variables.repeat(3), labels.ravel(), rng.integers(9, size=labels.size))
    edges = np.column_stack([variables[1:], variables[:-1]])
    return of.Model(np.full(variable_count, label_count), [unary, of.Potts(edges, 2)])


def test_reduce_fixes_much_of_a_sparse_model():
    assert of.solve(make_chain(200, 40), "rrr").stages[0].figures["fixed"] > 0.3


@attrs.frozen
class CountingEngine(MaxFlow):
    name = "counting"
    node_counts: list = attrs.field(factory=list)

    def compute_min_cut(self, network, run, cache, changed_nodes=None):
        self.node_counts.append(len(network.excess))
        copy = network._replace(residual=network.residual.copy(), excess=network.excess.copy())
        return BK().compute_min_cut(copy, run, cache)


@pytest.mark.parametrize("extra_factors", [[], [of.LabelCost(5)]])
def test_user_engine_makes_the_same_cuts(extra_factors):
    chain, engine = make_chain(200, 40), CountingEngine()
    model = of.Model(chain.n_labels, [*chain.factors, *extra_factors])
    result = of.solve(model, {"use": "expansion", "maxflow": engine})
    assert len(engine.node_counts) >= 10
    np.testing.assert_array_equal(result.labels, of.solve(model, "expansion").labels)


def test_interrupted_search_is_finished_by_the_engine(monkeypatch):
    model = make_chain(200, 40)
    expected = of.solve(model, "expansion").labels
    monkeypatch.setattr(potts_expansion, "_MAX_PASSES", 0)
    np.testing.assert_array_equal(of.solve(model, "expansion").labels, expected)


def test_dense_model_with_few_allowed_labels_is_expanded_by_label(monkeypatch):
    monkeypatch.delattr("oriframe_plugins.solvers.moves.base.MoveMaker.improve_labels")
    rng = np.random.default_rng(0)
    unary = np.where(rng.random((VARIABLE_COUNT, LABEL_COUNT)) < 0.25, 9.0, np.inf)
    unary[:, LABELS] = rng.integers(4, size=(VARIABLE_COUNT, len(LABELS)))
    unary[:, 30:39] = np.inf
    model = of.Model.grid(unary.reshape(2, 3, -1))
    assert not model.canonical.is_sparse
    result = of.solve(model, "expansion")
    allowed = [LABELS] * VARIABLE_COUNT
    assert result.energy == compute_best_expansion(model, allowed, result.labels.ravel())


def test_label_exchange_escapes_a_local_minimum_of_expansions():
    # Label 0 takes all but the last variable, and no single label can take them over.
    unary = [[3, 0, 20, 20], [3, 20, 0, 20], [3, 20, 20, 0], [20, 20, 20, 0]]
    model = of.Model([4] * 4, [of.Unary(unary), of.LabelCost([5, 4, 4, 0])])
    assert of.solve(model, {"use": "expansion", "warm_up": 0}, init=[0, 0, 3, 3]).energy == 11
    assert of.solve(model, "expansion").energy == 8


def test_label_insertion_escapes_a_local_minimum_of_removals():
    unary = of.Unary(np.random.default_rng(211).integers(10, size=(7, 5)))
    model = of.Model([5] * 7, [unary, of.Potts([(v, v + 1) for v in range(6)], 2), of.LabelCost(5)])
    result = of.solve(model, {"use": "expansion", "insertions": 3})
    assert result.energy == of.solve(model, "exhaustive").energy
    assert result.energy < of.solve(model, "expansion").energy


@pytest.mark.parametrize("pipeline", ["rrr", {"use": "fusion", "cycles": 1, "patience": 1}])
def test_memory_follows_the_allowed_labels(pipeline):
    of.solve(make_chain(200, 40), pipeline)  # load the kernels
    model = make_chain(6000, 2000)
    tracemalloc.start()
    result = of.solve(model, pipeline)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < model.n_variables * model.max_labels
    assert result.energy < model.energy(model.canonical.find_cheapest_labels())


@pytest.mark.parametrize("pipeline", ["rrr", "swap"])
def test_unused_label_ids_get_no_moves(pipeline):
    unary = of.SparseUnary([0, 0, 1, 1, 1, 2], [7, 90_000, 7, 42, 90_000, 42], [1, 0, 0, 3, 2, 0])
    model = of.Model([100_000] * 3, [unary, of.Potts([[0, 1], [1, 2]], 2), of.LabelCost(1)])
    result = of.solve(model, pipeline)
    assert result.labels.tolist() == [7, 7, 42]
    assert result.stages[-1].figures.get("moves", 0) < 10


def test_session_follows_changed_label_sets():
    session = of.Pipeline.from_config("rrr").session()
    for seed in range(4):
        model, allowed = draw_model("potts label_costs", seed)
        result = session.solve(model)
        assert result.energy <= compute_best_expansion(model, allowed, result.labels) + 1e-9


def test_auto_bounds_label_costs_without_lowering():
    chain = make_chain(1000, 40)
    model = of.Model(chain.n_labels, [*chain.factors, of.LabelCost(20)])
    result = of.solve(model)
    assert "lowering" not in [stage.name for stage in result.stages]
    assert (
        0.9 * result.energy < result.lower_bound <= result.energy <= of.solve(model, "rrr").energy
    )


@pytest.mark.parametrize("seed", range(8))
def test_dropping_dominated_labels_loses_no_expansion(seed, monkeypatch):
    monkeypatch.setattr(potts_expansion, "_MAX_KEPT_FRACTION", np.inf)
    model, allowed = draw_model("potts", seed)
    result = of.solve(model, "expansion", init=[labels[-1] for labels in allowed])
    assert result.energy <= compute_best_expansion(model, allowed, result.labels) + 1e-9
