import numpy as np
import pytest

import oriframe as of
from oriframe_plugins.algorithms.local_search.general_search import GeneralSearch
from oriframe_plugins.algorithms.local_search.search import CURRENT
from tests.support.samples import make_random_tables


def make_tables(rng):
    tables = make_random_tables(0, 12, 20)
    binary = np.flatnonzero(tables.n_labels == 2)
    scopes = [rng.choice(binary, 4, replace=False) for _ in range(6)]
    others = of.Monomials(scopes, rng.normal(size=6)), of.Potts([[0, 1], [2, 5]], [1, -2])
    scopes = [rng.choice(binary, order, replace=False) for order in (2, 2, 3, 3, 3, 4, 4)]
    labels = [rng.integers(2, size=len(scope)) for scope in scopes]
    clauses = of.Clauses(scopes, labels, rng.normal(size=7))
    return of.Model(tables.n_labels, [*tables.factors, *others, clauses])


def make_tables_with_one_label_variables(rng):
    """Return tables of shape (5, 1, 1), whose first stride is 1, like that of a clause."""
    tables = of.Table([[0, 3, 5], [1, 4, 5], [2, 3, 4]], rng.normal(size=(3, 5, 1, 1)))
    return of.Model([5, 5, 5, 1, 1, 1, 2, 2], [tables, of.Potts([[0, 6], [1, 7]], [1, -2])])


def make_aggregates(rng):
    """Return a model with every soft type, on sparse labels, and conditioned on two variables."""

    def draw_scopes(count, order):
        return np.array([rng.choice(14, order, replace=False) for _ in range(count)])

    labels = np.concatenate([rng.choice(5, 3, replace=False) * 7 for _ in range(14)])
    factors = [
        of.SparseUnary(np.arange(14).repeat(3), labels, rng.normal(size=42)),
        of.Potts(draw_scopes(5, 2), rng.normal(size=5)),
        of.Difference(draw_scopes(5, 2), rng.normal(size=5), 0.5, rng.normal(size=5), 3),
        of.Linear(draw_scopes(3, 4), rng.normal(size=(3, 4)), -2, 3, 0.1),
        of.LabelCost(rng.random(40)),
        of.HigherOrderPotts(draw_scopes(4, 7), 2.5, 0.7),
        of.Function(
            draw_scopes(3, 6), lambda rows, labels: np.sin(rows + labels @ range(labels.shape[1]))
        ),
    ]
    scopes = draw_scopes(20, 3)
    violating = labels.reshape(14, 3)[scopes, rng.integers(3, size=scopes.shape)]
    model = of.Model([40] * 14, [*factors, of.Clauses(scopes, violating, rng.normal(size=20))])
    return of.condition(model, np.arange(14) < 2, labels[::3])


def test_cached_aggregate_costs_equal_recomputed_ones():
    model = make_aggregates(np.random.default_rng(1))
    model = model.with_factors(b for b in model.factors if not isinstance(b, of.Function))
    start, searches = of.Problem(model).start, []
    for move_count in 20, 21:  # the move costs are those before the last move
        searches.append(search := GeneralSearch(model, start, run := of.Run()))
        search.restart(start, run)
        search.apply_tabu_moves(move_count, 9.0, run)
    recomputed, cached = searches
    recomputed.restart(recomputed.get_labels(), run)
    assert cached.state.move_costs == pytest.approx(recomputed.state.move_costs)


@pytest.mark.parametrize(
    "make_model", [make_tables, make_tables_with_one_label_variables, make_aggregates]
)
def test_moves_keep_costs_and_energy_up_to_date(make_model):
    model, run = make_model(np.random.default_rng(0)), of.Run()
    start, space = of.Problem(model).start, model.canonical.label_space
    search = GeneralSearch(model, start, run)
    search.restart(start, run)
    state, variables = search.state, np.arange(model.n_variables)
    for _ in range(10):
        search.apply_tabu_moves(6, 9.0, run)
        labels = search.get_labels()
        assert state.energies[CURRENT] == pytest.approx(model.energy(labels) - model.energy(start))
        search.apply_tabu_moves(1, 9.0, run)
        if make_model is not make_aggregates:  # whose move costs are those before the last move
            labels = search.get_labels()
        for v in variables:
            pairs = range(*space.offsets[v : v + 2])
            energies = [
                model.energy(np.where(variables == v, k, labels)) for k in space.labels[pairs]
            ]
            assert np.diff(state.move_costs[pairs]) == pytest.approx(np.diff(energies))


def test_step_limit_counts_only_allowed_labels():
    label_sets = of.SparseUnary([0, 1, 1, 2, 2], [13, 0, 1, 1, 13], [2, 2, 4, 2, 2])
    model = of.Model([17] * 3, [label_sets, of.AllDifferent([[1, 2, 0]])])
    search = GeneralSearch(model, of.Problem(model).start, of.Run())
    assert search.max_useful_steps == 64 * (1 * 2 * 2)
