"""The readers and writers of BIF, XMLBIF, Hugin NET and XDSL."""

import csv
import itertools
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import oriframe as of

# One network in every format. No table is symmetric, so any wrong axis order changes the joint.
BIF = """network n {
}
variable a {
  type discrete [ 2 ] { x, y };
}
variable b {
  type discrete [ 3 ] { 0, 1, 2 };
}
variable c {
  type discrete [ 2 ] { u, v };
}
probability ( a ) {
  table 0.4, 0.6;
}
probability ( b ) {
  table 0.2, 0.3, 0.5;
}
probability ( c | a, b ) {
  (y, 0) 0.4, 0.6;
  (x, 0) 0.1, 0.9;
  (x, 1) 0.2, 0.8;
  (x, 2) 0.3, 0.7;
  (y, 1) 1, 0;
  (y, 2) 0.3, 0.7;
}
"""
BIF_ROWS = BIF[BIF.index("(y, 0)") : -3]
NET = """net {
}
node a { states = ("x" "y"); }
node b { states = ("0" "1" "2"); }
node c { states = ("u" "v"); }
potential (a) { data = (0.4 0.6); }
potential (b |) { data = (0.2 0.3 0.5); }
potential (c | a b) {
  data = (((0.1 0.9) (0.2 0.8) (0.3 0.7))
          ((0.4 0.6) (1 0) (0.3 0.7)));
}
"""
CHILD_FASTEST = "0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6 1 0 0.3 0.7"
CHILD_SLOWEST = "0.1 0.2 0.3 0.4 1 0.3 0.9 0.8 0.7 0.6 0 0.7"
XMLBIF = f"""<BIF VERSION="0.3"><NETWORK>
<VARIABLE TYPE="nature"><NAME>a</NAME><OUTCOME>x</OUTCOME><OUTCOME>y</OUTCOME></VARIABLE>
<VARIABLE><NAME>b</NAME><OUTCOME>0</OUTCOME><OUTCOME>1</OUTCOME><OUTCOME>2</OUTCOME></VARIABLE>
<VARIABLE><NAME>c</NAME><OUTCOME>u</OUTCOME><OUTCOME>v</OUTCOME></VARIABLE>
<DEFINITION><FOR>a</FOR><TABLE>0.4 0.6</TABLE></DEFINITION>
<DEFINITION><FOR>b</FOR><TABLE>0.2 0.3 0.5</TABLE></DEFINITION>
<DEFINITION><FOR>c</FOR><GIVEN>a</GIVEN><GIVEN>b</GIVEN>
<TABLE>{CHILD_FASTEST}</TABLE></DEFINITION>
</NETWORK></BIF>
"""
XDSL_CHILD = f"""<cpt id="c"><state id="u"/><state id="v"/><parents>a b</parents>
<probabilities>{CHILD_FASTEST}</probabilities></cpt>"""
XDSL = f"""<smile version="1.0" id="n"><nodes>
<cpt id="a"><state id="x"/><state id="y"/><probabilities>0.4 0.6</probabilities></cpt>
<cpt id="b"><state id="0"/><state id="1"/><state id="2"/>
<probabilities>0.2 0.3 0.5</probabilities></cpt>
{XDSL_CHILD}
</nodes></smile>
"""
NOISY_MAX = """<noisymax id="c"><state id="u"/><state id="v"/><parents>a</parents>
<strengths>0 1</strengths><parameters>0.5 0.5 0 1 0 1</parameters></noisymax>"""
SAMPLES = {"bif": BIF, "net": NET, "xmlbif": XMLBIF, "xdsl": XDSL}
PARENT_JOINT = np.outer([0.4, 0.6], [0.2, 0.3, 0.5])[..., None]
JOINT = PARENT_JOINT * np.array(CHILD_FASTEST.split(), float).reshape(2, 3, 2)


@pytest.fixture
def read_text(tmp_path):
    def read(suffix, text, encoding="utf-8"):
        (path := tmp_path / f"network.{suffix}").write_bytes(text.encode(encoding))
        return of.read(path)

    return read


def edit_sample(suffix, old, new):
    assert old in SAMPLES[suffix]
    return SAMPLES[suffix].replace(old, new)


def compute_joint(model):
    energies = [model.energy(labels) for labels in np.ndindex(*model.n_labels)]
    return np.exp(-np.reshape(energies, model.n_labels))


def assert_is_sample(model):
    assert model.names == ("a", "b", "c")
    assert model.states == (("x", "y"), ("0", "1", "2"), ("u", "v"))
    np.testing.assert_allclose(compute_joint(model), JOINT, rtol=1e-14)


@pytest.mark.parametrize("suffix", SAMPLES)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \t\n\n", " "])
def test_line_endings_and_byte_order_mark_are_accepted(read_text, suffix, newline):
    assert_is_sample(read_text(suffix, SAMPLES[suffix].replace("\n", newline), "utf-8-sig"))


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        ("bif", BIF_ROWS, f"table {CHILD_SLOWEST};"),
        ("bif", "(x, 2) 0.3, 0.7;\n  (y, 1) 1, 0;\n  (y, 2)", "(y, 1) 1, 0; default"),
        ("bif", "(y, 0) 0.4, 0.6;", "default 0.4, 0.6;"),
        ("bif", "table 0.4, 0.6", "default 4e-1 .6"),
        ("bif", "( c | a, b )", '("c" "a" "b")'),
        ("bif", "discrete [ 2 ] { x, y }", 'discrete[2]{"x" "y"}'),
        ("bif", "0.4, 0.6;", '0.4, /* ; } "\n */ 0.6; // (x) 1, 0; "'),
        ("bif", " {\n", ' {\nproperty url = http://x/{5" y};\nproperty "a;\nb" ;\n'),
        ("bif", "variable b", "Free text; the variable list\nVARIABLE b"),
        ("bif", BIF, BIF[BIF.index("probability") :] + BIF[: BIF.index("probability")]),
        ("net", "0.7))\n", '0.7)) % a=x; "}\n'),
        ("net", "node a {", 'discrete node a { label = "root node; 5% \\"of\\" {all}=";'),
        ("net", '("0" "1" "2")', "(0 1 2 )"),
        ("net", '("0" "1" "2");', '("" "" ""); subtype = number; state_values = (0 1 2);'),
        ("net", "(0.4 0.6); }", "(40 60); experience = 100; }"),
        ("net", "(0.2 0.8)", "(2 8)"),
        ("net", "data =", "model_nodes = (); model_data = (if (a == 1, 2, 3)); DATA\n="),
        ("net", NET[NET.index("(((") : -4], f"({CHILD_FASTEST})"),
        ("net", NET, NET.replace("net {\n}", "class n { inputs = ();") + "} % class n"),
        ("xmlbif", XMLBIF, XMLBIF.lower()),
        ("xmlbif", "<NAME>a</NAME>", "<NAME>\n a </NAME><PROPERTY>a note</PROPERTY><PROPERTY/>"),
        ("xmlbif", "<BIF ", '<!DOCTYPE BIF [<!ATTLIST VARIABLE TYPE CDATA "nature">]><BIF '),
        ("xmlbif", "<TABLE>0.4 ", "<TABLE>0.4 <!-- a\ncomment --> "),
        ("xdsl", "</nodes>", '</nodes><extensions><genie app="GeNIe 5"/></extensions>'),
    ],
    ids=lambda value: value[:24],
)
def test_syntax_variants_are_equivalent(read_text, suffix, old, new):
    assert_is_sample(read_text(suffix, edit_sample(suffix, old, new)))


@pytest.mark.parametrize(
    ("suffix", "old", "new", "expected"),
    [
        ("bif", "u, v", "very low, >=7.5", ("very low", ">=7.5")),
        ("bif", "u, v", '"(0, 1]", property', ("(0, 1]", "property")),
        ("net", '"u" "v"', r'"very low" "5% \"high\""', ("very low", '5% "high"')),
        ("net", '("u" "v")', '("" ""); subtype = boolean', ("false", "true")),
        (
            "net",
            '("u" "v")',
            '("" ""); subtype = interval; state_values = (0 1 infinity)',
            ("0 - 1", "1 - infinity"),
        ),
        ("xdsl", '<state id="u"/><state id="v"/>', "<state/><state/>", ("0", "1")),
    ],
)
def test_state_names_are_read(read_text, suffix, old, new, expected):
    assert read_text(suffix, edit_sample(suffix, old, new)).states[2] == expected


@pytest.mark.parametrize("state", ["very low", "(0,1.5]", "a(1)"])
def test_bif_rows_can_name_unquoted_states(read_text, state):
    model = read_text("bif", edit_sample("bif", "x,", f"{state},"))
    assert model.states[0] == (state, "y")
    np.testing.assert_allclose(compute_joint(model), JOINT)


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "windows-1252", "UTF-16"])
def test_xml_uses_declared_encoding(read_text, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + edit_sample("xdsl", '"u"', '"café"')
    assert read_text("xdsl", text, encoding).states[2] == ("café", "v")


def test_empty_hugin_potential_is_uniform(read_text):
    model = read_text("net", NET[: NET.index("  data = (((")] + "}")
    np.testing.assert_allclose(compute_joint(model), PARENT_JOINT * [0.5, 0.5])


def test_deterministic_node_is_read(read_text):
    node = """<deterministic id="c"><state id="u"/><state id="v"/><parents>a b</parents>
    <resultingstates>u v v u u v</resultingstates></deterministic>"""
    model = read_text("xdsl", edit_sample("xdsl", XDSL_CHILD, node))
    expected = PARENT_JOINT * np.eye(2)[[[0, 1, 1], [0, 0, 1]]]
    np.testing.assert_allclose(compute_joint(model), expected)


@pytest.mark.parametrize("seed", range(4))
def test_noisy_max_matches_enumeration_of_causes(read_text, seed):
    rng = np.random.default_rng(seed)
    rows = rng.dirichlet(np.ones(3), 6) * [10.0 ** (-10 * seed), 1, 1]
    rows /= rows.sum(axis=1, keepdims=True)
    rows[[1, 4]] = [0, 0, 1]
    node = f"""<noisymax id="c"><state id="u"/><state id="v"/><state id="w"/>
    <parents>a b</parents><strengths>1 0 1 2 0</strengths>
    <parameters>{" ".join(map(repr, rows.ravel().tolist()))}</parameters></noisymax>"""
    expected = np.zeros((2, 3, 3))
    for (row_a, a), (row_b, b) in itertools.product(enumerate([1, 0]), enumerate([1, 2, 0], 2)):
        for i, j, k in np.ndindex(3, 3, 3):
            expected[a, b, min(i, j, k)] += rows[row_a, i] * rows[row_b, j] * rows[5, k]
    model = read_text("xdsl", edit_sample("xdsl", XDSL_CHILD, node))
    np.testing.assert_allclose(compute_joint(model), PARENT_JOINT * expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("suffix", "old", "new", "message"),
    [
        ("bif", "  (x, 1) 0.2, 0.8;\n", "", r"18: .*no row \(x, 1\)"),
        ("bif", "(x, 1)", "(x, 0)", "21: .*given twice"),
        ("bif", "(x, 1)", "(x, 3)", "21: variable 'b' has no state '3'"),
        ("bif", "(x, 1)", "(x)", "21: .*2 entries, not 1"),
        ("bif", "0.2, 0.8", "0,2, 0,8", "21: .*2 entries, not 4"),
        ("bif", "0.2, 0.8", "0.2,\n-0.8", "22: .*at least 0, not -0.8"),
        ("bif", "0.2, 0.8", "NaN, NaN", "21: .*not NaN"),
        ("bif", "0.2, 0.8", "1e-400, 1", "21: .*range of float64"),
        ("bif", "0.2, 0.8", "0, 0", "18: .*row of zeros"),
        ("bif", "(x, 1)", "table", "21: .*cannot be combined"),
        ("bif", BIF_ROWS, f"table {CHILD_FASTEST};", "19: .*axis order"),
        ("bif", "[ 3 ]", "[ 999999999999 ]", "7: .*999999999999 entries, not 3"),
        ("bif", "discrete [ 3 ]", "continuous", "7: .*unsupported type 'continuous'"),
        ("bif", "variable c", "utility c", "9: .*not 'utility c'"),
        ("bif", "variable c", "variable a", "9: .*declared twice"),
        ("bif", "u, v", "u, u", "9: .*repeats the state 'u'"),
        ("bif", "u, v", '"u, v', "10: .*no closing quote"),
        ("bif", "c | a, b", "c, a | b", "18: .*several children"),
        ("bif", "c | a, b", "c | a, a", "18: .*repeats 'a'"),
        ("bif", "c | a, b", "c | a, d", "18: variable 'd' is not declared"),
        ("bif", "( b )", "( a )", "15: .*second table"),
        ("bif", "( b )", "( b | c )", "1[58]: .*directed cycle"),
        ("net", "node c", "decision c", "5: decision node 'c' is not supported"),
        ("net", "node c", "utility c", "5: utility node 'c'"),
        ("net", "node c", "continuous node c", "5: continuous node 'c'"),
        ("net", "node c", "discrete function c", "5: function node 'c'"),
        ("net", "node c", "instance c : other ()", "5: instance node 'c'"),
        ("net", "node c {", "node c { temporal_clone = a;", "5: .*dynamic networks"),
        ("net", "data = (0.4 0.6)", "model_data = (Binomial (1, 0.6))", "6: .*model_data"),
        ("net", "data = (0.4 0.6)", "date = (0.4 0.6)", "6: .*has no data"),
        ("net", "(a) {", '(a) { label = "a"', "6: .*'label' must end with ';'"),
        ("net", "(c | a b)", "(c a | b)", "8: .*several children"),
        ("net", "(0.4 0.6) (1 0)", "(0.4 0.6 1) (0)", "10: .*2 entries, not 3"),
        ("net", "(1 0)", "(1 zero)", "10: .*not 'zero'"),
        ("net", "potential (a) { data = (0.4 0.6); }", "", "3: .*'a' has no table"),
        ("xmlbif", "nature", "decision", "2: decision node 'a'"),
        ("xmlbif", '"0.3"', '"0.2"', "1: .*version 0.2"),
        ("xmlbif", CHILD_FASTEST, CHILD_SLOWEST, "8: .*axis order"),
        ("xmlbif", "<FOR>b</FOR>", "<FOR>b</FOR><DEFAULT/>", "6: <default> is not supported"),
        ("xmlbif", "<FOR>b</FOR>", "<FOR>b</GIVEN>", "6: invalid XML.*mismatched tag"),
        ("xmlbif", "<BIF ", '<!DOCTYPE BIF [<!ENTITY e "x">]><BIF ', "1: .*entity 'e'"),
        ("xmlbif", "<BIF ", '<?xml version="1.0" encoding="none"?><BIF ', "1: .*encoding"),
        ("xmlbif", XMLBIF, XDSL, "1: expected the root <bif>"),
        *[
            ("xdsl", XDSL_CHILD, f'<{tag} id="c"/>', f"5: {tag} node 'c' is not supported")
            for tag in ("decision", "utility", "mau", "equation", "noisyadder")
        ],
        ("xdsl", "</nodes>", '</nodes><dynamic numslices="2"/>', "7: dynamic networks"),
        ("xdsl", 'id="c"', 'id="c" dynamic="plate"', "5: dynamic networks"),
        ("xdsl", "</nodes>", '</nodes><extensions><genie app="aGrUM"/></extensions>', "5: .*order"),
        ("xdsl", XDSL_CHILD, NOISY_MAX.replace(">0 1<", ">1 1<"), "6: .*permutation"),
        ("xdsl", XDSL_CHILD, NOISY_MAX.replace("5 0 1", "5 1 0"), "6: .*distinguished state"),
        ("xdsl", XDSL_CHILD, NOISY_MAX.replace("5 0 1", "5"), "6: .*6 entries, not 4"),
    ],
    ids=lambda value: value[:24],
)
def test_error_names_line_and_cause(read_text, suffix, old, new, message):
    with pytest.raises(of.FormatError, match=rf"network\.{suffix}: line {message}"):
        read_text(suffix, edit_sample(suffix, old, new))


@pytest.mark.parametrize("suffix", SAMPLES)
def test_every_truncation_is_rejected(read_text, suffix):
    text = SAMPLES[suffix].rstrip()
    for length in range(len(text)):
        with pytest.raises(of.FormatError, match=r"line \d+: "):
            read_text(suffix, text[:length])


def build_star_network(suffix, parent_count):
    """Return a short file that declares a table of 2 ** (parent_count + 1) entries."""
    names = [f"p{k}" for k in range(parent_count)]
    parents = " ".join(names)
    if suffix == "bif":
        node = "variable # { type discrete [2] {x, y}; } probability (# | @) { default 1, 1; }\n"
    elif suffix == "net":
        node = 'node # { states = ("x" "y"); } potential (# | @) { }\n'
    else:
        node = '<noisymax id="#"><state id="x"/><state id="y"/><parents>@</parents>'
        node += "<parameters>$ 0.5 0.5</parameters></noisymax>\n"
    roots = "".join(node.replace("#", name).replace("@", "").replace("$", "") for name in names)
    child = node.replace("#", "c").replace("@", parents).replace("$", "1 0 0 1 " * parent_count)
    return f"<smile><nodes>{roots}{child}</nodes></smile>" if suffix == "xdsl" else roots + child


@pytest.mark.parametrize("suffix", ["bif", "net", "xdsl"])
@pytest.mark.parametrize("parent_count", [28, 100])
def test_limits_are_checked_before_allocation(read_text, suffix, parent_count):
    assert read_text(suffix, build_star_network(suffix, 3)).n_variables == 4
    tracemalloc.start()
    try:
        with pytest.raises(of.LimitError, match=f"'c' at line {parent_count + 1}"):
            read_text(suffix, build_star_network(suffix, parent_count))
        assert tracemalloc.get_traced_memory()[1] < 2**26  # the read buffer takes 2**25
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("suffix", ["bif", "xmlbif"])
def test_round_trip_preserves_order_names_and_energies(read_text, tmp_path, suffix):
    sample, path = read_text("bif", BIF), tmp_path / f"written.{suffix}"
    names, states = ("z | é", "variable", "a//b"), (("(0, 1]", "<&>"), ("0", "1", "x y"), ";}")
    of.write(of.Model(sample.n_labels, sample.factors, names=names, states=states), path)
    model = of.read(path)
    assert (model.names, model.states) == (names, tuple(map(tuple, states)))
    np.testing.assert_allclose(compute_joint(model), JOINT, rtol=1e-14)
    for invalid_names in (["a\nb", "b", "c"], [1, "1", "c"]):
        with pytest.raises(of.FormatError, match="the name"):
            of.write(of.Model(sample.n_labels, sample.factors, names=invalid_names), path)


def test_cyclic_model_is_not_written(tmp_path):
    model = of.Model([2, 2], [of.Table([[0, 1], [1, 0]], np.full((2, 2), np.log(2)))])
    with pytest.raises(of.ModelError, match="directed cycle"):
        of.write(model, tmp_path / "cycle.bif")


@pytest.mark.parametrize("suffix", ["bif", "xmlbif"])
def test_unnormalized_model_is_not_written(tmp_path, suffix):
    with pytest.raises(of.ModelError, match="not a Bayesian network"):
        of.write(of.Model([2], [of.Unary([[1, 2]])]), tmp_path / f"network.{suffix}")


def test_reading_imports_neither_pgmpy_nor_numba(tmp_path):
    for suffix, text in SAMPLES.items():
        (tmp_path / f"network.{suffix}").write_text(text)
    script = (
        "import sys, oriframe\n"
        "for path in sys.argv[1:]: oriframe.read(path)\n"
        "assert not {'pgmpy', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *tmp_path.iterdir()], check=True)


def test_corpus_networks_have_all_variables_and_reach_their_optima(data):
    with (data / "networks/MANIFEST.tsv").open() as file:
        rows = [r for r in csv.DictReader(file, delimiter="\t") if not r["file"].endswith(".uai")]
    assert rows
    for row in rows:
        model = of.read(data / "networks" / row["file"])
        assert model.n_variables == model.n_factors == int(row["variables"]), row["file"]
        result = of.solve(model)
        assert result.status == "optimal", row["file"]
        if row["optimum"]:
            assert result.energy == pytest.approx(float(row["optimum"]), abs=1e-8), row["file"]
