"""A journaled row is reused only while its inputs are unchanged."""

import importlib
import subprocess
import sys
import threading
from pathlib import Path

import attrs
import numpy as np
import pytest

import oriframe as of
from tests.comparison.conftest import compare_once, make_chain, replace_text
from tests.support.factor_types import Parity, register_temporarily


@attrs.frozen
class Callback(of.Solver):
    get_label: object

    def minimise(self, problem, run):
        return of.Solution(np.array([self.get_label()]))


def test_interrupted_comparison_resumes(tmp_path):
    def interrupt(row):
        first.append(row)
        raise KeyboardInterrupt

    first, models = [], {"a": make_chain(1), "b": make_chain(2)}
    with pytest.raises(KeyboardInterrupt):
        of.compare(models, ["exhaustive"], journal=tmp_path, on_row=interrupt)
    rows = of.compare(models | {"a": make_chain(1)}, ["exhaustive"], journal=tmp_path).rows
    assert rows[0] == first[0] and rows[1].energy == 2
    assert of.compare({"a": make_chain(3)}, ["exhaustive"], journal=tmp_path).rows[0].energy == 3


def test_edits_between_processes_invalidate_rows(plugin_files):
    Path("main.py").write_text(
        "import oriframe as of, my_plugin\n"
        "(row,) = of.compare(['m.npz'], [my_plugin.Constant], journal='journal').rows\n"
        "print(row.energy, row.reused)"
    )

    def run_script():
        return subprocess.check_output([sys.executable, "-B", "main.py"], text=True).strip()

    assert run_script() == "0.0 False"
    replace_text("main.py", "print", "# The driver script is not an input.\nprint")
    assert run_script() == "0.0 True"
    replace_text("lazy_helper.py", "0", "1")
    assert run_script() == "1.0 False"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("my_plugin", "[0 +", "[1 +"), ("eager_helper", "0", "1"), ("lazy_helper", "0", "1")],
)
def test_row_of_outdated_module_is_not_reused_after_reload(plugin_files, name, old, new):
    plugin = importlib.import_module("my_plugin")
    assert [compare_once(plugin.Constant) for _ in range(2)] == [(0, False), (0, True)]
    replace_text(f"{name}.py", old, new)
    assert compare_once(plugin.Constant) == (0, False)  # the old code is still in memory
    importlib.reload(sys.modules[name])
    assert [compare_once(plugin.Constant) for _ in range(2)] == [(1, False), (1, True)]


def test_reassigned_module_attribute_invalidates_row(plugin_files):
    plugin = importlib.import_module("my_plugin")
    assert compare_once(plugin.Constant) == (0, False)
    plugin.eager_helper.LABEL = 2
    assert compare_once(plugin.Constant) == (2, False)


def test_edited_preset_invalidates_row(plugin_files, monkeypatch):
    class Delegating(of.Solver):
        def minimise(self, problem, run):
            return run.solve(of.Pipeline.from_config("mine"), problem)

    registry, plugin = of.default_registry(), importlib.import_module("my_plugin")
    monkeypatch.setitem(registry.components["solver"], "constant", plugin.Constant)
    monkeypatch.setitem(registry.presets, "mine", Path("mine.toml").absolute())
    plugin.eager_helper.LABEL = 3
    for solver, energy in ("constant", 3), ("exhaustive", 0):
        Path("mine.toml").write_text(f'solver = "{solver}"')
        for pipeline in "mine", Delegating:
            assert [compare_once(pipeline) for _ in range(2)] == [(energy, False), (energy, True)]


def test_redefined_component_that_is_named_by_string_invalidates_row(monkeypatch):
    class Delegating(of.Solver):
        def minimise(self, problem, run):
            return run.solve(of.Pipeline.from_config("inner"), problem)

    for label in 1, 2:

        class Inner(of.Solver):
            def minimise(self, problem, run, label=label):
                return of.Solution(np.array([label]))

        monkeypatch.setitem(of.default_registry().components["solver"], "inner", Inner)
        assert [compare_once(Delegating) for _ in range(2)] == [(label, False), (label, True)]


def test_callable_options_are_compared_by_value():
    def create_closure(label):
        return lambda: label

    assert compare_once(Callback(lambda: 1)) == (1, False)
    assert compare_once(Callback(lambda: 2)) == (2, False)
    assert compare_once(Callback(lambda: 1)) == (1, True)
    assert compare_once(Callback(create_closure(1))) == (1, False)
    assert compare_once(Callback(create_closure(3))) == (3, False)
    assert compare_once(Callback(create_closure(1))) == (1, True)


def test_row_with_unpicklable_option_is_never_reused():
    lock = threading.Lock()
    solver = Callback(lambda: int(lock.locked()))
    assert compare_once(solver) == (0, False)
    with lock:
        assert compare_once(solver) == (1, False)


def test_long_fusion_proposals_are_distinguished():
    model = of.Model([2] * 2000, [of.Unary([[1, 0]] * 2000)])
    first, second = np.zeros((2, 1, 2000), int)
    second[0, 1000] = 1

    pipelines = [{"use": "fusion", "proposals": p} for p in (first, second, first.copy())]
    assert [compare_once(p, model)[1] for p in pipelines] == [False, False, True]


@pytest.mark.parametrize("is_during_read", [False, True])
def test_model_edited_during_run_invalidates_row(is_during_read, monkeypatch):
    original, read = Path("m.npz").read_bytes(), of.read

    def edit_model(*_):
        of.write(of.Model([4], [of.Unary([[7, 8, 9, 9]])]), "m.npz")

    with monkeypatch.context() as patch:
        if is_during_read:
            patch.setattr(
                "oriframe.comparison.model_cache.read", lambda path: edit_model() or read(path)
            )
        options = {"seed": [0, 1], "journal": "journal"}
        rows = of.compare(["m.npz"], ["exhaustive"], on_row=edit_model, **options).rows
    assert [row.energy for row in rows] == [7 if is_during_read else 0, 7]
    Path("m.npz").write_bytes(original)
    rows = of.compare(["m.npz"], ["exhaustive"], **options).rows
    assert [(row.energy, row.reused) for row in rows] == [(0, not is_during_read), (0, False)]


@pytest.mark.parametrize("pattern", ["row-*", "sources-*"])
@pytest.mark.parametrize("content", ["", "[]", '{"sources": 1}'])
def test_corrupt_journal_file_is_replaced(pattern, content):
    compare_once("exhaustive")
    for path in Path("journal").glob(pattern):
        path.write_text(content)
    assert [compare_once("exhaustive") for _ in range(2)] == [(0, False), (0, True)]


def test_changed_closure_of_a_function_invalidates_its_row():
    def make_model(costs):
        return of.Model([2], [of.Function([[0]], lambda rows, labels: costs[labels[:, 0]])])

    assert compare_once("exhaustive", make_model(np.array([1, 2]))) == (1, False)
    assert compare_once("exhaustive", make_model(np.array([1, 2]))) == (1, True)
    assert compare_once("exhaustive", make_model(np.array([3, 2]))) == (2, False)


def test_redefined_factor_type_invalidates_the_row_of_a_file(monkeypatch):
    def define_type(cost):
        class Constant(Parity):
            def at(self, labels):
                return self.weights * cost

        register_temporarily(monkeypatch, Constant)
        return Constant

    of.write(of.Model([2], [define_type(1)([[0]], [1])]), "constant.npz")
    assert compare_once("exhaustive", "constant.npz") == (1, False)
    define_type(2)
    assert compare_once("exhaustive", "constant.npz") == (2, False)
