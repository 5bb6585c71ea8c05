"""Plugins that are single files."""

import json
import pickle
import random
import sys
from pathlib import Path

import pytest

import oriframe as of
from oriframe.components import get_plugin_files, plugin_files
from tests.support.cli import run_cli

SOLVER = """
import numpy as np, oriframe as of

class Base(of.Solver):
    pass

class Constant(Base):
    def minimise(self, problem, run):
        return of.Solution(np.array([1]))
"""


def unload_plugin_files():
    for file in get_plugin_files():
        plugin_files._remove_module(file.module_name)


@pytest.fixture(autouse=True)
def write_plugin(working_directory, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine.py").write_text(SOLVER)
    of.write(of.Model([4], [of.Unary([[0, 1, 2, 3]])]), "m.npz")
    yield
    unload_plugin_files()


@pytest.mark.parametrize("name", ["my plugin.v2.py", "random.py"])
def test_file_that_only_defines_a_class_is_a_plugin(name):
    Path(name).write_text(SOLVER, "utf-8-sig")
    out = run_cli(["solve", "m.npz", "-p", "constant", "--json", "--plugin", name]).out
    assert json.loads(out)["energy"] == 1
    assert sys.modules["random"] is random


def test_edited_plugin_invalidates_journal_rows():
    def compare_once():
        line = "compare m.npz -p constant --plugin mine.py --journal journal --json"
        (row,) = json.loads(run_cli(line).out)["rows"]
        return row["energy"], row["reused"]

    assert [compare_once(), compare_once()] == [(1, False), (1, True)]
    Path("mine.py").write_text(SOLVER.replace("[1]", "[2]").replace("Constant", "CONSTANT"))
    assert [compare_once(), compare_once()] == [(2, False), (2, True)]


def test_another_plugin_file_invalidates_the_rows_of_the_journal():
    of.compare(["m.npz"], ["exhaustive"], journal="journal")
    of.load_plugin("mine.py")
    assert not of.compare(["m.npz"], ["exhaustive"], journal="journal").rows[0].reused


def test_unpickled_task_loads_the_plugin_without_its_file():
    of.load_plugin("mine.py")
    task = pickle.dumps((get_plugin_files(), of.Pipeline.from_config("constant")))
    unload_plugin_files()
    Path("mine.py").unlink()
    assert pickle.loads(task)[1].solve(of.read("m.npz")).energy == 1


def test_worker_process_has_the_registered_components():
    Path("mine.py").write_text(f"""{SOLVER}
class Outer(Base):
    def minimise(self, problem, run):
        return run.solve("constant", problem)
""")
    of.load_plugin("mine.py")
    assert of.compare([of.Model([2])], ["outer"], jobs=2).rows[0].error == ""


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (f"{SOLVER}\n1 / 0", r"mine.py, line 11 raised ZeroDivisionError"),
        ("def f(:", r"mine.py raised SyntaxError.* line 1"),
        ("raise SystemExit(1)", "SystemExit"),
        ("x = 1", "defines no public subclass"),
        (SOLVER.replace("minimise", "minimize"), "constant must define minimise"),
        (f"{SOLVER}\nclass ICM(Constant): pass", "the solver 'icm' exists"),
    ],
)
def test_invalid_plugin_is_named_and_registers_nothing(source, message):
    Path("mine.py").write_text(source)
    with pytest.raises(of.PluginError, match=message):
        of.load_plugin("mine.py")
    assert "constant" not in of.default_registry().components["solver"]
    assert not get_plugin_files()
