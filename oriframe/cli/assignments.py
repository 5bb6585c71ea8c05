"""Parsing the ``PATH=VALUE`` arguments of `--set` and `--sweep`."""

import contextlib
import json
import re
import tomllib
from collections.abc import Sequence
from typing import Any

from ..errors import ConfigError

#: A quoted string, or a run of characters without TOML's punctuation that does not end in a space.
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|[^\s,=\[\]{}"'](?:[^,=\[\]{}]*[^\s,=\[\]{}])?""")


def parse_overrides(assignments: Sequence[str] | None) -> dict[str, Any]:
    """Return the value of each path of `--set`. Comma-separated values are one list."""
    lists = parse_value_lists(assignments, "--set")
    return {path: values[0] if len(values) == 1 else values for path, values in lists.items()}


def parse_value_lists(assignments: Sequence[str] | None, flag: str) -> dict[str, list[Any]]:
    """Return the comma-separated values of each path. They are TOML, with optional quotes."""
    lists = {}
    for assignment in assignments or ():
        path, _, text = map(str.strip, assignment.partition("="))
        if not (path and text):
            raise ConfigError(f"{flag} {assignment}: expected PATH=VALUE, such as solver.cycles=2")
        if path in lists:
            raise ConfigError(f"{flag} has {path} twice; to compare values, use --sweep {path}=A,B")
        try:
            (lists[path],) = tomllib.loads(f"values = [{_TOKEN.sub(_quote_word, text)}]").values()
        except ValueError, RecursionError:
            raise ConfigError(
                f"{flag} {assignment}: expected numbers, words, quoted strings, [lists] or "
                "{key=value} tables, separated by commas"
            ) from None
    return lists


def _quote_word(match: re.Match[str]) -> str:
    """Return a token as TOML. A shell removes the quotes around strings, so this restores them."""
    word = match[0]
    if word[0] in "\"'":
        return word
    if word.lower() in ("true", "false"):
        return word.lower()
    for number_type in int, float:
        with contextlib.suppress(ValueError):
            return repr(number_type(word))
    return json.dumps(word, ensure_ascii=False)
