"""The readers and writers of .cnf, .wcnf and .qubo."""

import numpy as np
import pytest

import oriframe as of
from tests.support.files import read_content, shorten_test_id
from tests.support.naive import list_energies

pytestmark = pytest.mark.usefixtures("working_directory")

CNF = "c a comment\np cnf 2 3\n1 -2 0\nc another\n2 0\n-1\n-2 0\n"
WCNF = "p wcnf 2 4 10\n10 1 2 0\n6 -1 0\n0 1 0\n5 -2 0\n"
QUBO = "c a comment\np qubo unconstrained 3 2 1\n0 0 1.5\n2 2 -1\nc couplers\n0 2 -2e0\n"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.cnf", CNF, [1, 1, 1, 1]),
        ("a.cnf", "p  cnf 2  2 \n 1 2 0\n 1 0\n%\n0\n\n", [2, 1, 0, 0]),
        ("a.cnf", "p cnf 1 3\n0 1 -1 0 1 1", [2, 1]),
        ("a.cnf", "p cnf 1 0", [0, 0]),
        ("a.cnf", "p cnf 3 2\nx1 -2 3 0\n-1 0", [0, 1, 1, 0, 2, 1, 1, 2]),
        ("a.cnf", "p cnf 2 3\n x -1 -2 0\nx 0\nx2 2 -1 0", [2, 1, 2, 3]),
        ("a.wcnf", WCNF, [np.inf, 5, 6, 11]),
        ("a.wcnf", "p wcnf 1 3\n10 1 0 0 0 3 0", [13, 3]),
        ("a.wcnf", f"p wcnf 1 2 {2**63}\n{2**63} 1 0\n{2**52} -1 0", [np.inf, 2**52]),
        (
            "a.wcnf",
            "h 1 2 0\nc no header\n6 -1 0\n0 0\n5 -2 0\nh -3 0\n",
            [np.inf, np.inf, 5, np.inf, 6, np.inf, 11, np.inf],
        ),
        ("a.qubo", QUBO, [0, -1, 0, -1, 1.5, -1.5, 1.5, -1.5]),
    ],
    ids=lambda value: shorten_test_id(value) if isinstance(value, str) else "",
)
def test_energies_as_saved_by_any_editor_and_by_oriframe(name, content, expected):
    windows = "\ufeff" + content.replace("\n", "\r\n").replace(" ", "\t").rstrip()
    for text in content, windows:
        model = read_content(name, text)
        assert list_energies(model) == expected
    of.write(model, f"{name}.xz")
    assert list_energies(of.read(f"{name}.xz")) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.cnf", "c no header\n1 2 0\n", "line 2: expected the line `p cnf VARIABLES CLAUSES`"),
        ("a.cnf", CNF.replace("\n2 0", "\n3 0"), "line 5: a literal .* from -2 to 2, not 3"),
        ("a.cnf", CNF.replace("\n2 0", "\ny2 0"), "line 5: expected a number, not 'y2'"),
        ("a.cnf", CNF[:-8], "line 2: the problem line declares 3 clauses, but 2 follow"),
        ("a.cnf", "p cnf 99999999999 1\n1 0", "line 1: the number of variables must be"),
        ("a.wcnf", WCNF.replace("6 -1", "-6 -1"), "line 3: a soft weight must be from 0 to"),
        ("a.wcnf", "h 1 0\n3 1 -2", "line 2: the last clause does not end with 0"),
        ("a.wcnf", "h 99999999999 0", "line 1: a literal must be"),
        ("a.wcnf", "", "the file is empty"),
        ("a.qubo", QUBO.replace("2 2 -1", "2 0 -1"), r"line 6: .* nodes \[0, 2\] is given twice"),
        ("a.qubo", QUBO.replace("2 2 -1", "3 3 -1"), "line 4: a node must be .* 0 to 2, not 3"),
        ("a.qubo", QUBO.replace("2 1\n", "2 999999999\n"), "line 6: unexpected end of data"),
        ("a.qubo", QUBO.replace("1.5", "nan"), "line 3: a weight must be finite, not nan"),
    ],
    ids=shorten_test_id,
)
def test_error_names_location_and_cause(name, content, message):
    with pytest.raises(of.FormatError, match=f"{name}: {message}"):
        read_content(name, content)


def test_long_parity_is_one_xor_clause():
    model = of.Model([2] * 40, [of.Parities(range(40), [0, 1])])
    of.write(model, "a.cnf")
    (parities,) = of.read("a.cnf").canonical.interactions
    assert (parities.order, parities.costs.tolist()) == (40, [[0, 1]])


def test_unused_variables_and_constants_are_written():
    model = of.Model([2] * 3, [of.Table([[0, 1]], [[3, 1], [0, 7]]), of.Table([[]], 2)])
    for name in "a.wcnf", "a.qubo":
        of.write(model, name)
        assert list_energies(of.read(name)) == list_energies(model)


@pytest.mark.parametrize(
    ("name", "model", "message"),
    [
        ("a.cnf", of.Model([2], [of.Clauses([0], 1)]), "has the cost inf. Use .wcnf"),
        ("a.wcnf", of.Model([2], [of.Unary([[0, -1]])]), "integer costs from 0"),
        ("a.wcnf", of.Model([2, 3]), "variable 1 has 3 labels"),
        ("a.qubo", of.Model([2] * 3, [of.Monomials([[0, 1, 2]], 1)]), "order up to 2"),
    ],
)
def test_model_that_does_not_fit_is_refused(name, model, message):
    with pytest.raises(of.FormatError, match=message):
        of.write(model, name)
