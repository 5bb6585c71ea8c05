"""Every snippet of the manual runs, page by page and in order.

A `python` block is executed. In an `sh` block each `oriframe` command must succeed. A `toml` block
must be a valid pipeline, and is saved if its first line is `# NAME.toml`. Other blocks are output.
"""

import re
import shlex
import shutil
import sys
import tomllib
import types
from pathlib import Path

import pytest

import oriframe as of
from oriframe import limits
from oriframe.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def run_commands(text):
    for line in text.replace("\\\n", "").splitlines():
        if line.startswith("oriframe "):
            words = shlex.split(line.partition(" > ")[0], comments=True)
            with pytest.raises(SystemExit) as end:
                main(words[1:])
            assert end.value.code == 0, line


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_docs_snippets_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "snippets", module := types.ModuleType("snippets"))
    components = of.default_registry().components
    for kind in list(components):
        monkeypatch.setitem(components, kind, dict(components[kind]))

    text = page.read_text("utf-8")
    if "import maxflow" in text:  # the only development dependency that needs a C++ compiler
        pytest.importorskip("maxflow")
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            padding = "\n" * text.count("\n", 0, block.start(2))  # for true line numbers
            exec(compile(padding + code, page, "exec"), vars(module))
        elif language == "sh":
            run_commands(code)
        else:
            of.Pipeline.from_config(tomllib.loads(code))
            if named := re.match(r"# (\S+\.toml)\n", code):
                Path(named[1]).write_text(code, "utf-8")


def test_documented_limits_match_constants():
    text = (ROOT / "docs/conventions.md").read_text("utf-8")
    rows = re.findall(r"^\| `([A-Z_]+)` \| `(.*?)` \|", text, re.MULTILINE)
    real = {name: value for name, value in vars(limits).items() if name.isupper()}
    assert {name: eval(value) for name, value in rows} == real
