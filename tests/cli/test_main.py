"""Error handling and argument parsing that all subcommands share."""

import importlib.metadata
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import oriframe as of
from oriframe.cli import app
from tests.support.cli import run_cli


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve nothing.uai", "nothing.uai: No such file"),
        ("solve m.uai -p exhaustiv", "Did you mean 'exhaustive'"),
        ("solve m.uai -p m.uai", "not valid TOML"),
        ("solve m.uai -t -1", "--time-limit"),
        ("solve m.uai -t nan", "time"),
        ("solve m.uai --init m.uai", "to read labels"),
        ("solve nothing.uai -o no/r.json", "no does not exist"),
        ("solve nothing.uai -o r.uai", "to write a result"),
        ("convert m.uai ./m.uai", "is an input"),
        ("convert m.uai m.wcsp", "integer costs"),
        ("compare m.uai -p icm -o t.xlsx", "must end in"),
        ("plugins exhaustiv", "Did you mean"),
    ],
)
def test_invalid_input_exits_2_and_writes_no_file(line, message):
    out, err = run_cli(line, exit_code=2)
    assert message in err and not out
    assert [path.name for path in Path().iterdir()] == ["m.uai"]


SINGLE_VALUED_OPTIONS = [
    (name, option.opts)
    for name, command in typer.main.get_command(app).commands.items()
    for option in command.params
    if option.param_type_name == "option" and not (option.is_flag or option.multiple)
]


@pytest.mark.parametrize(("command", "spellings"), SINGLE_VALUED_OPTIONS, ids=str)
def test_repeated_single_valued_option_is_rejected(command, spellings):
    line = f"{command} m.uai {spellings[0]} 1 {spellings[-1]} 2"
    err = run_cli(line, exit_code=2).err
    assert f"{'/'.join(spellings)} takes one value, but is given 2 times" in err


@pytest.mark.parametrize("content", ["", "\ufeff# only a comment\n"])
@pytest.mark.parametrize("command", ["solve", "compare"])
def test_empty_pipeline_file_is_rejected(command, content):
    Path("p.toml").write_text(content, encoding="utf-8")
    err = run_cli(f"{command} m.uai -p p.toml", exit_code=2).err
    assert "p.toml: the pipeline file is empty" in err


def test_names_are_not_interpreted_as_markup():
    of.write(of.Model([1], names=["[/red]:smile:\x1b[2J"], states=[["[b]\n"]]), "named.npz")
    assert r"[/red]:smile:\x1b[2J=[b]\n" in run_cli("solve named.npz").out
    assert r"\x1b[red].uai" in run_cli("info \x1b[red].uai", exit_code=2).err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_failed_write_to_standard_output_is_reported(tmp_path):
    of.quadratize(of.Model([2])).lifter.save(lifter := tmp_path / "lifter.json")
    (answer := tmp_path / "answer.json").write_text("[1]")
    command = [sys.executable, "-m", "oriframe", "lift", lifter, answer]
    with Path("/dev/full").open("w") as full:
        process = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert process.returncode == 2
    assert process.stderr.startswith("error: ") and process.stderr.endswith("left on device\n")


def test_plugin_listing_imports_no_heavy_module():
    program = "import sys, oriframe.cli as c; c.app(['plugins'], standalone_mode=False)\n"
    program += "print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()[-1]
    assert not {"numba", "scipy", "joblib", "pgmpy", "dimod", "h5py"} & set(loaded.split())


def test_version_is_printed():
    assert run_cli("--version").out == f"oriframe {importlib.metadata.version('oriframe')}\n"
