"""The WCSP reader and writer."""

import numpy as np
import pytest

import oriframe as of
from tests.support.files import WCSP, read_content, shorten_test_id
from tests.support.naive import list_energies

pytestmark = pytest.mark.usefixtures("working_directory")


def test_wcsp_reads_defaults_shared_functions_constants_and_upper_bound(tmp_path):
    model = read_content("a.wcsp", WCSP)
    pair = np.array([[3, 7, 7], [7, 7, np.inf]])
    expected = pair[:, :, None] + pair.T[None] + np.array([0, 0, 9])[:, None] + 11
    assert list_energies(model) == expected.ravel().tolist()
    of.write(model, tmp_path / "b.wcsp")
    assert list_energies(of.read(tmp_path / "b.wcsp")) == list_energies(model)
    with pytest.raises(of.FormatError, match="integer costs"):
        of.write(of.Model([2], [of.Unary([[0, 0.5]])]), tmp_path / "b.wcsp")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.wcsp", WCSP[:-3], "line 9: unexpected end of data"),
        ("a.wcsp", WCSP.replace("1 2 100", "1 3 100"), "line 5: a tuple's label .* 0 to 2, not 3"),
        ("a.wcsp", WCSP.replace("5 -1", "5 -2"), "line 6: a shared function's index"),
        ("a.wcsp", WCSP.replace("2 9", "2 -9"), "line 8: a cost"),
        ("a.wcsp", "x 2 2 1 9\n2 2\n2 0 1 -1 salldiff var 1", "line 3: .*'salldiff'"),
        ("a.wcsp", "x 2 99999 1 9\n99999 99999\n2 0 1 0 0", "table entries = 9999800001 exceeds"),
    ],
    ids=shorten_test_id,
)
def test_error_names_file_location_and_cause(name, content, message):
    with pytest.raises(of.OriframeError, match=f"{name}: .*{message}"):
        read_content(name, content)


def test_negative_domain_size_is_an_interval():
    assert read_content("a.wcsp", "x 2 3 0 9\n-3 2\n").n_labels.tolist() == [3, 2]


def test_other_wcsp_tokens_are_not_reported_as_keywords():
    with pytest.raises(of.FormatError, match="expected a number, not 'one'"):
        read_content("a.wcsp", "x 1 2 1 9\n2\n1 0 one 0\n")


@pytest.mark.parametrize("name", ["potts.wcsp", "potts.cfn"])
@pytest.mark.parametrize("weights", [[3, 5], [4, 0], [np.inf, 2], [0, 0]])
def test_written_tables_use_a_default_cost(name, weights, tmp_path):
    model = of.Model([12] * 2, [of.Potts([[0, 1], [1, 0]], weights)])
    of.write(model, tmp_path / name)
    assert list_energies(of.read(tmp_path / name)) == list_energies(model)
    assert len((tmp_path / name).read_text().split()) < 12 * 12


def test_clauses_below_their_default_cost_are_written_back(tmp_path):
    functions = "3 0 1 2 5 3\n0 0 0 0\n3 4 5 1\n1 1 1 99\n3 0 1 2 2 1\n0 0 0 1\n0 4 0\n"
    model = read_content("a.wcsp", f"x 3 41 3 99\n41 41 41\n{functions}")
    assert model.canonical.factor_types == {of.Clauses}
    of.write(model, tmp_path / "b.wcsp")
    copy = of.read(tmp_path / "b.wcsp")
    labellings = [0, 0, 0], [3, 4, 5], [1, 1, 1], [2, 2, 2]
    assert list(map(copy.energy, labellings)) == [5, 7, np.inf, 11]


def test_reward_that_exceeds_the_constant_is_not_written(tmp_path):
    model = of.Model([2] * 3, [of.Clauses([[0, 1, 2]], [[0, 1, 0]], -3), of.Table([[]], 2)])
    with pytest.raises(of.FormatError, match="only integer costs from 0"):
        of.write(model, tmp_path / "a.wcsp")
