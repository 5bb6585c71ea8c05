import itertools
import threading

import attrs
import numpy as np
import pytest

import oriframe as of
from oriframe.plugin_api import lower_model


class SignedDistance(of.Factors):
    """Defines only the required methods."""

    def __init__(self, scopes):
        self.scopes = np.asarray(scopes)

    def arrays(self):
        return {"scopes": self.scopes}

    def at(self, labels):
        columns = np.ravel(labels)[self.scopes]
        return (columns[:, 0] - columns[:, 1:].sum(axis=1)) % 5 * np.arange(1.0, len(self) + 1)

    def check(self, n_labels):
        assert self.scopes.max() < len(n_labels)


def create_case(seed):
    """Return a model, each variable's allowed labels, and an independent energy function."""
    rng = np.random.default_rng(seed)
    n, label_count = 5, (3, 40)[seed % 2]
    allowed = [rng.permutation(label_count)[: rng.integers(1, 4)] for _ in range(n)]
    variables = np.repeat(range(n), list(map(len, allowed)))
    labels, costs = np.concatenate(allowed), rng.integers(-3, 4, len(variables))
    edges, triples = rng.integers(n, size=(2, 4, 2)), rng.integers(n, size=(3, 3))
    own = SignedDistance(triples)

    def compute_costs(rows, tuples):
        remainders = (tuples[:, 0] - 2 * tuples[:, 1] + rows) % 11
        return np.where(remainders == 10, np.inf, remainders - 2.5)

    def compute_energy(x):
        unary = costs[x[variables] == labels].sum()
        potts = 2 * (x[edges[0, :, 0]] != x[edges[0, :, 1]]).sum()
        return unary + potts + compute_costs(np.arange(4), x[edges[1]]).sum() + own.at(x).sum()

    factors = [
        of.SparseUnary(variables, labels, costs),
        of.Potts(edges[0], 2),
        of.Function(edges[1], compute_costs),
        own,
    ]
    return of.Model([label_count] * n, factors), allowed, compute_energy


@pytest.mark.parametrize("seed", range(12))
def test_lowering_and_conditioning_keep_every_energy(seed):
    model, allowed, compute_energy = create_case(seed)
    assert model.canonical.is_sparse == (model.max_labels == 40)
    is_fixed = np.arange(5) % 2 == seed // 2 % 2
    for labels in map(np.array, itertools.islice(itertools.product(*allowed), 0, None, 5)):
        lowered = lower_model(model, labels=model.as_labels(labels))
        assert not lowered.model.traits.factor_types
        assert model.energy(labels) == compute_energy(labels)
        assert lowered.model.energy(lowered.labels) == compute_energy(labels)
        conditioned = of.condition(model, is_fixed, labels)
        assert conditioned.energy(labels[~is_fixed]) == compute_energy(labels)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("pipeline", ["auto", "elimination"])
def test_lowered_model_is_solved_in_original_labels(seed, pipeline):
    model, allowed, compute_energy = create_case(seed)
    expected = min(compute_energy(np.array(labels)) for labels in itertools.product(*allowed))
    result = of.solve(model, pipeline)
    assert result.energy == result.lower_bound == expected


def test_sparse_batches_intersect_and_unlisted_variables_keep_all_labels():
    first = of.SparseUnary([0, 0, 0, 1], [5, 70, 9, 3], [1, 2, 3, 4])
    second = of.SparseUnary([0, 0, 0], [9, 70, 71], [10, 20, 30])
    space = of.Model([100, 100, 2], [first, second]).canonical.label_space
    assert [array.tolist() for array in space] == [
        [0, 2, 3, 5],
        [9, 70, 3, 0, 1],
        [13, 22, 4, 0, 0],
    ]


def test_mostly_infinite_array_is_sparse():
    unary = np.where(np.eye(20), 1.0, np.inf)
    assert of.SparseUnary in of.Model([20] * 20, [of.Unary(unary)]).traits.factor_types


def test_table_beyond_limit_is_refused_by_name():
    model = of.Model([2] * 40, [SignedDistance([range(40)])])
    with pytest.raises(of.UnsupportedModelError, match=r"elimination.*SignedDistance.*order 40"):
        of.solve(model, "elimination")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: of.SparseUnary([1, 0, 1], [2, 0, 2], 0), r"label 2 of variable 1 twice.*\[0, 2\]"),
        (lambda: of.SparseUnary([0, 1], [0, -1], 0), r"labels\[1\] is -1"),
        (lambda: of.SparseUnary([0, 1], [0], 0), "2 variables but 1 labels"),
        (lambda: of.SparseUnary([0, 1], [0, 3], 0), "variable 1 is given label 3"),
        (lambda: of.SparseUnary([0, 1], [0, 0], [0, np.nan]), r"costs\[1\] is nan"),
        (lambda: of.Function([[0, 1]], 3), "callable"),
        (lambda: of.Function([[0, 1]], lambda rows, labels: labels), r"shape \(1,\), not \(1, 2\)"),
        (lambda: of.Function([[0, 1]], lambda rows, labels: rows * np.nan), "is nan"),
    ],
)
def test_invalid_input_names_cause(build, message):
    with pytest.raises(of.ModelError, match=message):
        of.Model([3, 3], [build()]).energy([0, 0])


def test_observers_receive_energies_of_lowered_function_with_offset():
    class Reporting(of.Solver):
        def minimise(self, problem, run):
            run.report(problem.model.energy([0, 1]), problem.model.energy([0, 0]))
            reported.append((events[-1].energy, events[-1].lower_bound))
            return of.Solution(problem.start)

    events, reported = [], []
    function = of.Function([[0, 1]], lambda rows, labels: 1e6 + labels.sum(axis=1))
    of.solve(
        of.Model([3, 3], [function, of.Table([[]], 5)]), Reporting(), observers=[events.append]
    )
    assert reported == [(1e6 + 6, 1e6 + 5)]


@pytest.mark.parametrize(
    ("base", "arguments"),
    [
        (of.Difference, ([[0, 1]],)),
        (of.LabelCost, (1,)),
        (of.Table, ([[0, 1]], np.eye(3), [2])),
        (of.HigherOrderPotts, ([[0, 1]], 1)),
    ],
)
def test_subclass_that_overrides_at_keeps_its_costs(base, arguments):
    class Subclass(base):
        def at(self, labels):
            return 7.0 - np.ravel(labels)[:1]

    result = of.solve(of.Model([3, 3], [Subclass(*arguments)]), "elimination")
    assert result.energy == 5


@pytest.mark.parametrize("pipeline", ["elimination", "trws"])
def test_tabulation_ends_at_stop_event(pipeline):
    def compute_costs(rows, labels):
        counts.append(len(rows))
        if len(rows) > 1000:
            stop.set()
        return labels[:, 0] - labels[:, 1]

    counts, stop = [], threading.Event()
    unary = of.SparseUnary(np.arange(1000) // 500, np.arange(1000), 0)
    model = of.Model([10**5] * 2, [unary, of.Function([[0, 1]] * 16, compute_costs)])
    assert of.solve(model, pipeline, stop=stop).status == "feasible"
    assert sum(counts) < 16 * 500**2 / 10


def test_tabulation_evaluates_subclass_few_times_per_entry():
    class Counting(SignedDistance):
        def at(self, labels):
            calls.append(None)
            return super().at(labels)

    calls, edges = [], np.arange(20_000).reshape(-1, 2)
    lower_model(of.Model([10] * 20_000, [Counting(edges)]))
    assert len(calls) == 10 * 10


def test_subclass_that_compares_its_arrays_is_solved():
    @attrs.frozen
    class Frozen(SignedDistance):
        scopes: np.ndarray

    batches = [Frozen(np.array([[0, 1], [1, 2]])), Frozen(np.array([[2, 0], [2, 1]]))]
    assert of.solve(of.Model([3] * 3, batches), "tabu", init=[0, 1, 2]).energy == 0


def test_subclass_without_scopes_is_rejected():
    class Unscoped(SignedDistance):
        def __init__(self):
            pass

    with pytest.raises(of.ModelError, match=r"batch 0 \(Unscoped\): the attribute `scopes` must"):
        of.Model([2, 2], [Unscoped()])
    with pytest.raises(of.ModelError, match=r"unaries\[0\]: .* `scopes` must"):
        of.solve_batch(of.Model([2, 2]), [Unscoped()])


def test_subclass_with_float_scopes_is_rejected():
    with pytest.raises(of.ModelError, match="`scopes` must hold integers, not float64"):
        of.Model([2, 2], [SignedDistance([[0.0, 1.0]])])
