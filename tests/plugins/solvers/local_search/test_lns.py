import oriframe as of
from tests.support.samples import make_spin_glass


def test_lns_frees_majority_of_grid_despite_long_monomial():
    grid = make_spin_glass((20, 20))
    model = of.Model(grid.n_labels, [*grid.factors, of.Monomials([range(60)], 1)])
    result = of.solve(model, {"use": "lns", "rounds": 3})
    assert 200 < result.stages[0].figures["free"] < 400
    assert result.energy < of.solve(model, "icm").energy


def test_lns_does_not_repeat_neighbourhood_of_all_variables():
    model = of.Model([2] * 3, [of.Potts([[0, 1], [1, 2], [0, 2]], -1)])
    result = of.solve(model, {"use": "lns", "solver": "tabu", "patience": 20})
    assert result.energy == -2
    assert [stage.calls for stage in result.stages if stage.name == "tabu"] == [1]
