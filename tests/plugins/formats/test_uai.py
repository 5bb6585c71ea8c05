"""UAI models, with potentials or logarithms."""

import gzip
import math

import numpy as np
import pytest

import oriframe as of
from tests.support.files import UAI, WCSP, read_content, shorten_test_id
from tests.support.naive import list_energies

pytestmark = pytest.mark.usefixtures("working_directory")


NETWORK = "BAYES\n2\n2 3\n2\n1 0\n2 0 1\n2\n0.25 0.75\n6\n0.1 0.2 0.7\n0.5 0.4 0.1\n"
JOINT = np.array([[0.025, 0.05, 0.175], [0.375, 0.3, 0.075]])
TRANSPOSED = NETWORK.replace("0.1 0.2 0.7\n0.5 0.4 0.1", "0.1 0.5 0.2 0.4 0.7 0.1")


def compute_products(model):
    return np.exp(-np.array(list_energies(model)))


def test_last_variable_changes_fastest():
    products = compute_products(read_content("a.uai", UAI))
    assert products == pytest.approx([0.5, 1.5, 2.5, 4, 8, 0])


def test_lg_entries_are_logarithms():
    model = read_content("a.LG", "MARKOV 1 3 1 1 0 3 -2000 -inf 1e-20")
    assert list_energies(model) == [2000, math.inf, -1e-20]


@pytest.mark.parametrize(
    ("tiny", "huge"), [("1e-400", "1E+400"), (f"0.{'0' * 399}1", f"1{'0' * 400}")]
)
def test_entries_outside_float64_get_exact_costs(tiny, huge):
    model = read_content("a.uai", f"MARKOV 1 4 1 1 0 4 {tiny} {huge} 5e-324 0e-400")
    log_10 = math.log(10)
    assert list_energies(model) == pytest.approx(
        [400 * log_10, -400 * log_10, 324 * log_10 - math.log(5), math.inf]
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("crlf.uai", UAI.replace("\n", "\r\n")),
        ("cr.uai", UAI.replace("\n", "\r")),
        ("bom.uai", "\ufeff" + UAI),
        ("tabs.uai", "\n\n" + UAI.replace(" ", "\t").rstrip()),
        ("Modèle 1.UAI", UAI.replace("MARKOV", "bayes")),
        ("packed.Uai.GZ", gzip.compress(UAI.encode(), mtime=0)),
    ],
)
def test_encoding_and_white_space_variants_are_equivalent(name, content):
    assert list_energies(read_content(name, content)) == list_energies(
        read_content("clean.uai", UAI)
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.uai", "", "starts with MARKOV or BAYES"),
        ("a.uai", WCSP, "starts with MARKOV or BAYES"),
        ("a.uai", UAI[:-4], "line 13: unexpected end of data at the table of factor 1"),
        ("a.uai", UAI + "7", "line 15: 1 more numbers follow the last table"),
        ("a.uai", UAI.replace("0.5", "0,5"), "line 9: expected a number, not '0,5'"),
        ("a.uai", UAI.replace("0.5", "-0.5"), r"line 9: factor 0 has the entry -0.5.*\.LG"),
        ("a.uai", UAI.replace("0.5", "nan"), "line 9: factor 0 has the entry nan"),
        ("a.uai", UAI.replace("2 1 0", "2 1 2"), "line 6: a scope's variable .* 0 to 1, not 2"),
        ("a.uai", UAI.replace("\n6", "\n5"), "line 11: the scope of factor 1 needs 6 entries"),
        ("a.uai", UAI.replace("2 3", "2 0"), "line 3: a label count"),
        ("a.uai", UAI + "\0 1", "line 15: expected a number"),
        ("a.uai", "MARKOV 100000000000 2 2", "line 1: the number of variables"),
        ("a.uai", "MARKOV 1000000000 2 2", "unexpected end of data at the 1000000000 label counts"),
        ("a.uai", f"MARKOV 1 16000000 1 30 {'0 ' * 30} 4", "the scope of factor 0 needs"),
    ],
    ids=shorten_test_id,
)
def test_error_names_file_location_and_cause(name, content, message):
    with pytest.raises(of.OriframeError, match=f"{name}: .*{message}"):
        read_content(name, content)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text",
    [
        "# 2 nodes\n" + NETWORK.replace("1 0\n", "1 0   # cause 1\n") + "# end",
        NETWORK.replace("0.75\n", "0.75#1e999 é\n").replace("BAYES", "BAYES# type"),
        "\ufeffc\nc MARKOV 7 # 8\nc\n" + NETWORK.replace("6\n", "6\n  c 1 2 3\n") + "c",
    ],
    ids=["hash", "hash without space", "c lines"],
)
def test_uai_comments_are_ignored(text, newline):
    assert compute_products(read_content("a.uai", text.replace("\n", newline))) == pytest.approx(
        JOINT.ravel()
    )


def test_evidence_comments_are_ignored(tmp_path):
    (evidence := tmp_path / "model.evid").write_text("c 1 sample\n1 0 1 # 2 3\n")
    assert compute_products(read_content("a.uai", NETWORK, evidence=evidence)) == pytest.approx(
        (JOINT * [[0], [1]]).ravel()
    )


def test_error_after_comments_has_original_line_number():
    with pytest.raises(of.FormatError, match="line 10: expected a number, not 'c'"):
        read_content("a.uai", "c one\n# two\n" + NETWORK.replace("0.75", "c 0.75"))


@pytest.mark.parametrize(
    "text",
    [
        TRANSPOSED,
        "BAYES 2 2 3 2 1 0\n\n\n\n\n\n\n\n2 0 1 2 0.5 0.5 6 0.33 0.5 0.33 0.4 0.33 0.1",
        "BAYES 2 2 2 2 1 0\n\n\n\n\n\n\n\n2 0 1 2 0.5 0.5 4 0.503 0.5 0.497 0.5",
    ],
    ids=["exact", "rounded", "nearly uniform"],
)
def test_transposed_bayesian_tables_are_rejected(text):
    with pytest.raises(of.FormatError, match=r"line 9: wrong axis order .* factor 1.*slowest"):
        read_content("a.uai", text)


@pytest.mark.parametrize(
    "text",
    [
        TRANSPOSED.replace("BAYES", "MARKOV"),
        TRANSPOSED.replace("0.7 0.1", "0.7 0.3"),
        NETWORK.replace("0.1 0.2 0.7", "0 0.2 0"),
        "BAYES 2 2 2 2 1 0 2 0 1 2 0.5 0.5 4 0.9 0.1 0.1 0.9",
    ],
    ids=["markov", "unnormalized", "evidence applied", "normalized both ways"],
)
def test_other_tables_load_as_written(text):
    table = read_content("a.uai", text).factors[-1].costs
    expected = list(map(float, text.split()[-table.size :]))
    assert np.exp(-table).ravel() == pytest.approx(expected)


@pytest.mark.parametrize("cost", [800, -800, 1e-12])
def test_export_rejects_costs_outside_range_of_potentials(tmp_path, cost):
    model = of.Model([2], [of.Unary([[0, cost]])])
    with pytest.raises(of.FormatError, match=r"\.LG"):
        of.write(model, tmp_path / "m.uai")
    assert not list(tmp_path.iterdir())
    of.write(model, tmp_path / "m.LG")
    assert list_energies(of.read(tmp_path / "m.LG")) == [0, cost]


@pytest.mark.parametrize("cost", [1e-17, -1e-17, 3e-14])
def test_export_rejects_small_cost_next_to_large_cost(tmp_path, cost):
    with pytest.raises(of.FormatError, match=rf"the cost {cost} would become .*\.LG"):
        of.write(of.Model([3], [of.Unary([[0, cost, 1]])]), tmp_path / "model.uai")
    assert not list(tmp_path.iterdir())


def test_uai_export_preserves_probabilities_close_to_one(tmp_path):
    model = read_content("a.uai", "MARKOV 1 3 1 1 0 3 0.99999999999999 0.99999999 0.5")
    of.write(model, path := tmp_path / "copy.uai")
    assert list_energies(of.read(path)) == list_energies(model)
    assert list_energies(model)[2] == pytest.approx(math.log(2))
