"""The CFN reader and writer. toulbar2 1.4 gives the same costs for these files."""

import json
from pathlib import Path

import numpy as np
import pytest

import oriframe as of
from tests.support.files import read_content, shorten_test_id
from tests.support.naive import list_energies

pytestmark = pytest.mark.usefixtures("working_directory")

STRICT = """{"problem": {"name": "two words", "mustbe": "<20.00"},
"variables": {"x": ["a", "b", "c"], "y": 2, "z": -2},
"functions": {
"f": {"scope": ["x", "z"], "costs": "g"},
"g": {"scope": ["x", "y"], "defaultcost": 0.25,
      "costs": ["a", 0, 5,
                2, 1, "-1.5"]},
"h": {"scope": [1], "costs": [0, 1]},
"k": {"scope": [], "costs": [2]}}}
"""
RELAXED = """# a comment
{problem {name p mustbe <20.00} variables {x [a b c] y 2 z -2} functions [
f {scope [x z] costs g} g {scope [x y] "defaultcost:" 0.25 costs {a 0 5 c 1 -1.5}}
{scope [y] costs [0 1]} {scope [] costs [2]}]}"""
UNTAGGED = "{{p <20.00} [3 2 2] [{[0 2] g} g {[0 1] .25 [0 0 5 2 1 -1.5]} {[1] [0 1]} {[] [2]}]}"


def build_network(functions, bound="<100", variables="x 2 y 2"):
    return f"{{{{p {bound}}} {{{variables}}} {{\n{functions}}}}}"


@pytest.mark.parametrize(
    "content",
    [STRICT, STRICT[:-2], RELAXED, UNTAGGED, "\ufeff" + RELAXED.replace("\n", "\r\n")],
    ids=shorten_test_id,
)
def test_dialects_have_the_same_energies(content):
    pair = np.array([[5, 0.25], [0.25, 0.25], [0.25, -1.5]])
    expected = pair[:, :, None] + pair[:, None] + [[0], [1]] + 2
    assert list_energies(read_content("a.cfn", content)) == expected.ravel().tolist()


def test_round_trip_is_strict_json_with_the_names():
    of.write(model := read_content("a.cfn", STRICT), "b.cfn")
    assert json.loads(Path("b.cfn").read_text())["variables"]["y"] == 2
    assert list_energies(of.read("b.cfn")) == list_energies(model)
    assert of.read("b.cfn").states == model.states == (("a", "b", "c"), ("0", "1"), ("0", "1"))


@pytest.mark.parametrize(
    ("bound", "functions", "expected"),
    [
        ("<10.0", "{[x] [0.26 -0.26]} {[y] [0 0.29]}", [0.2, 0.4, -0.2, 0]),
        ("<10", "{[x] [12 0]} {[y] [-5 0]}", [7, np.inf, -5, 0]),
        ("<0.8", "{[x] [0 0.1]} {[y] [0 0.7]}", [0, 0.7, 0.1, np.inf]),
        (">-3", "{[x] [inf 2]} {[y] [-5 1]}", [np.inf, np.inf, np.inf, -3]),
    ],
)
def test_precision_and_bound_are_read(bound, functions, expected):
    model = read_content("a.cfn", build_network(functions, bound))
    assert list_energies(model) == pytest.approx(expected)
    of.write(model, "b.cfn")
    assert list_energies(of.read("b.cfn")) == pytest.approx(expected)


def test_maximisation_is_shown_and_kept():
    model = read_content("a.cfn", build_network("{[x y] [1 4.5 3 -2]}", ">-9.0"))
    of.write(model, "b.npz")
    of.write(of.observe(of.read("b.npz"), {"y": 1}), "c.cfn")
    assert '"mustbe": ">' in Path("c.cfn").read_text()
    of.write(of.solve(of.read("c.cfn"), "exhaustive"), "result.npz")
    result = of.read_result("result.npz")
    assert (result.energy, result.objective) == (-4.5, 4.5)
    assert "objective 4.5 (maximised)" in repr(result)


def test_any_float_is_written_exactly_without_an_exponent():
    costs = [[1 / 3, 2.5e-9], [-1e17, 0.1]]
    of.write(of.Model([2, 2], [of.Table([[0, 1]], costs)]), "a.cfn")
    assert "e-" not in Path("a.cfn").read_text()
    assert list_energies(of.read("a.cfn")) == np.ravel(costs).tolist()


@pytest.mark.parametrize("suffix", ["cfn", "wcsp"])
def test_long_clause_stays_a_clause(suffix):
    labels = np.arange(100) % 3
    of.write(
        of.Model([3] * 100, [of.Clauses([range(100)] * 2, [labels, 2 - labels], [4, np.inf])]),
        f"a.{suffix}",
    )
    model = of.read(f"a.{suffix}")
    assert [model.energy(x) for x in (labels, 2 - labels, labels // 2)] == [4, np.inf, 0]


def test_long_constraints_are_written_as_keywords():
    factors = [of.AllDifferent(range(40, 60)), of.Linear(range(40), range(40), 5, 7)]
    of.write(of.Model([2] * 40 + [20] * 20, factors), "a.cfn")
    model, distinct = of.read("a.cfn"), np.arange(20)
    energies = [model.energy([*np.eye(40)[k], *distinct]) for k in (4, 5, 7, 8)]
    assert energies == [np.inf, 0, 0, np.inf]
    assert model.energy([*np.eye(40)[5], *distinct // 2]) == np.inf


def test_shared_tuple_list_with_a_default_cost_becomes_clauses():
    scopes = [" ".join(map(str, range(start, start + 20))) for start in (0, 1)]
    functions = f"{{[{scopes[0]}] g}} g {{[{scopes[1]}] 3 [{'0 ' * 20}1 {'1 ' * 20}9]}}"
    model = read_content("a.cfn", build_network(functions, variables="2 " * 21))
    assert model.traits.factor_types == {of.Clauses}
    assert [model.energy(x) for x in ([0] * 21, [1] * 21, [1] + [0] * 20)] == [2, 18, 4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (STRICT[:-4], "line 9: expected .* and a closing brace"),
        (STRICT.replace("2, 1,", "2, 2,"), "line 7: a tuple's label .* 0 to 1, not 2"),
        (STRICT.replace("2, 1,", "0, 0,"), r"line 7: the tuple \[0, 0\] is listed twice"),
        (STRICT.replace("2, 1,", '"d", 1,'), "line 7: expected a number or a state name, not 'd'"),
        (STRICT.replace("2, 1,", "2,"), "line 5: each tuple needs 2 labels and a cost"),
        (STRICT.replace("[0, 1]", "[0]"), r"line 8: a table of shape \(2,\) needs 2 costs, not 1"),
        (STRICT.replace("[0, 1]", "[0, NaN]"), "line 8: NaN is not a valid cost"),
        (STRICT.replace("0.25", "null"), "line 5: expected a number or a state name, not 'null'"),
        (
            json.dumps(json.loads(STRICT), sort_keys=True),
            "line 1: expected the fields in the order",
        ),
        (STRICT.replace("[1]", '["w"]'), "line 8: 'w' is not a variable"),
        (STRICT.replace('"g"}', '"e"}'), "line 4: 'e' is not a list of costs"),
        (STRICT.replace("-2}", "3}"), "line 4: the shared table has another shape"),
        (STRICT.replace('"b"', '"dark red"'), 'line 2: the name "dark red" has white space'),
        (STRICT.replace('"y": 2', '"x": 2'), "line 2: two variables have the name 'x'"),
        (STRICT.replace('"y": 2', '"y": 99999999999'), "line 2: a domain size must be"),
        (STRICT.replace("<20", "20"), "line 1: expected 'problem', with a name and a bound"),
        (build_network("{[x y] inf []}", variables="x 99999 y 99999"), "table entries"),
    ],
    ids=shorten_test_id,
)
def test_error_names_location_and_cause(content, message):
    with pytest.raises(of.OriframeError, match=f"a.cfn: {message}"):
        read_content("a.cfn", content)


def test_name_that_toulbar2_cannot_read_is_refused():
    with pytest.raises(of.FormatError, match="cannot store the name '0-3 days'"):
        of.write(of.Model([2], names=["age"], states=[["0-3 days", "older"]]), "a.cfn")
