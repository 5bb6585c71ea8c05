"""Under NUMBA_DISABLE_JIT, kernels run in the interpreter and give the same answers."""

import importlib.util
import itertools
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import oriframe as of
from oriframe import testing
from oriframe.jit.interpreter import create_interpreted_entry_point
from oriframe.testing.conformance import _is_checkable

#: Options that keep the interpreter's work small.
OPTIONS = {
    "tabu": {"moves": 50},
    "anneal": {"sweeps": 10},
    "swap": {"cycles": 1},
    "expansion": {"cycles": 1},
}
#: These bridges run no kernel of their own, and take seconds to import.
SLOW_IMPORTS = "dimod", "pgmpy"
#: `auto` runs it. Its default members set their own budgets, which take minutes to interpret.
COVERED_BY_AUTO = "portfolio"
CASE_COUNT = 3
#: Cases with more labels come last, because some kernels are cubic in the label count.
MAX_PREFERRED_LABELS = 8


class Inputs(NamedTuple):
    unsigned: np.ndarray
    records: np.ndarray
    state: np.ndarray


@of.kernel
def advance_xorshift(state):
    state[0] ^= state[0] << np.uint64(13)
    return (state[0] ^ state[0] >> np.uint64(7)) >> np.uint64(11)


@of.kernel
def mix_integer_types(inputs, output, truncated):
    small, large = inputs.unsigned[0], inputs.unsigned[1]
    output[0] = small - 5
    output[1] = large * 4
    output[2] = np.uint32(small - 5)
    output[np.uint64(small) + inputs.records[0].step] = small * inputs.records[0]["step"]
    output[4] = advance_xorshift(inputs.state)
    output[5] = (small > 0) + (large > 0)
    inputs.records[0].step = 7
    truncated[0] = small - 5


def test_interpreter_follows_integer_rules_of_numba():
    results = []
    for function in mix_integer_types, create_interpreted_entry_point(mix_integer_types):
        records = np.array([(-1,)], [("step", np.int64)])
        inputs = Inputs(np.uint32([4, 2**31]), records, np.uint64([2**63 + 2**60 + 1]))
        results.append((inputs, np.zeros(6, np.int64), np.zeros(1, np.uint8)))
        function(*results[-1])
    np.testing.assert_equal(*results)
    assert results[0][1][:4].tolist() == [-1, 2**33, 2**32 - 1, -4]


def check_built_in_components():
    """Compare each component with brute force, and print its name."""
    for kind in "solver", "reduction", "objective", "preprocessor":
        for name, component in of.default_registry().components[kind].items():
            is_missing = component.extra and not importlib.util.find_spec(component.extra.module)
            is_built_in = component.__module__.startswith("oriframe_plugins.")
            if is_missing or not is_built_in or name in (*SLOW_IMPORTS, COVERED_BY_AUTO):
                continue
            subject = component(**OPTIONS.get(name, {}))
            if kind == "objective":
                subject = of.default_registry().find("reduction", "ori")(objective=subject)
            cases = (testing.random_case(seed, subject.accepts) for seed in itertools.count())
            accepted = (case for case in cases if testing.takes(subject, case))
            checkable = (case for case in accepted if _is_checkable(subject, case))
            candidates = [*itertools.islice(checkable, 4 * CASE_COUNT)]
            candidates.sort(key=lambda case: max(case.model.max_labels, MAX_PREFERRED_LABELS))
            for case in candidates[:CASE_COUNT]:
                testing.check_case(subject, case)
            print(name)


def test_built_in_components_match_brute_force_without_jit():
    code = f"import {__name__} as test; test.check_built_in_components()"
    process = subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    assert {"graphcut", "elimination", "trws", "ori", "persist"} <= set(process.stdout.split())
