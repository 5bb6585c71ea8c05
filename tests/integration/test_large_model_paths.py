"""The conformance kit on the code paths of large models.

Brute force needs small models, so the size thresholds are lowered. The vectorised kernels also run
here without bounds checks, in the machine code that users run.
"""

import contextlib
import pkgutil
import sys

import numpy as np
import pytest

import oriframe as of
from oriframe import testing
from oriframe.jit import decorator, simd
from oriframe.testing.mutation import rescale_random_costs
from oriframe_plugins.algorithms.kovtun.sampling import sample_patches


def is_sorted_by_first_variable(batches, variable_count):
    return all((np.diff(scopes[:, 0].astype(int)) >= 0).all() for scopes in batches)


#: Each threshold, and the value that sends a small model down the path of large ones.
THRESHOLDS = {
    "oriframe.numerics.validation.MIN_FLOAT32_SIZE": 0,
    "oriframe_plugins.algorithms.kovtun.general._MAX_SERIAL_VARIABLES": 0,
    "oriframe_plugins.preprocessors.reduce._SMALL_PRIORITY_FRACTION": 1,
    "oriframe_plugins.algorithms.flow.precision.MIN_FLOAT32_SIZE": 0,
    "oriframe_plugins.algorithms.flow.edge_levelling._LANE_LENGTH": 1,
    "oriframe_plugins.algorithms.flow.tiled_flow._MIN_NODES": 0,
    "oriframe_plugins.algorithms.graph.tiles._MIN_TILE_SIZE": 1,
    "oriframe_plugins.algorithms.graph.tiles._MIN_EDGE_LENGTHS": 0,
    "oriframe_plugins.solvers.moves.expansion._MIN_DUAL_VARIABLES": 0,
    "oriframe_plugins.algorithms.moves.primal_dual.solver._MIN_LEVELLED_VARIABLES": 0,
    "oriframe_plugins.algorithms.message_passing.incumbent._MIN_CROSSOVER_VARIABLES": 0,
    "oriframe_plugins.algorithms.message_passing.dual_ascent._MAX_FREQUENT_DECODING_WORK": 0,
    "oriframe_plugins.algorithms.message_passing.stability._MIN_VARIABLES": 0,
    "oriframe_plugins.algorithms.message_passing.stability._MIN_UPDATE_COUNT": 0,
    "oriframe_plugins.algorithms.message_passing.state._MIN_SPECIALISED_ENTRIES": 0,
    "oriframe_plugins.algorithms.message_passing.srmp_dual._MIN_REORDERED_VARIABLES": 0,
    "oriframe_plugins.algorithms.message_passing.sweep_order._MIN_TWO_FRONT_VARIABLES": 0,
    "oriframe_plugins.solvers.moves.initial_labels._MIN_WARM_UP_VARIABLES": 0,
    "oriframe_plugins.preprocessors.reduce._MIN_LARGE_VARIABLES": 0,
    "oriframe_plugins.algorithms.graph.renumbering._MAX_CACHED_VARIABLES": 0,
    # The real test, a spread below n / 16, holds for no order of a small model.
    "oriframe_plugins.algorithms.graph.renumbering._has_locality": is_sorted_by_first_variable,
    "oriframe_plugins.solvers.exact.elimination._MAX_BITS": 0,
    "oriframe_plugins.solvers.exact.hbfs._MAX_PRIORITY": 0,
    "oriframe_plugins.solvers.exact.combilp._MAX_TABLE_ENTRIES": 0,
    "oriframe_plugins.solvers.message_passing.srmp._MAX_TABLE_ENTRIES": 0,
}
#: At 0, no kernel is specialised for a label count. Each such kernel takes seconds to compile.
ROW_REGISTERS = "oriframe_plugins.algorithms.message_passing.state._MAX_ROW_REGISTERS"


def accept_any(value):
    return True


def has_static_label_count(state):
    return simd.get_static_label_count(state.spec) > 0


def has_split_fronts(results):
    return len(results) > 2


#: Each path: a function of `oriframe_plugins`, and what it returns when the path is taken.
PATHS = {
    "banded order": ("algorithms.graph.cuthill_mckee.build_neighbour_matrix", accept_any),
    "crossover": ("algorithms.local_search.partition_crossover.recombine_labellings", accept_any),
    "float32 flows": (
        "algorithms.flow.precision.select_capacity_dtype",
        lambda dtype: dtype is np.float32,
    ),
    "float32 messages": ("algorithms.message_passing.state._can_use_float32", bool),
    "levelling": ("algorithms.flow.edge_levelling.select_flow_unit", bool),
    "levelled duals": ("algorithms.moves.primal_dual.levelling.level_tile", accept_any),
    "renumbering": ("algorithms.graph.renumbering.renumber_problem", bool),
    "sampling": ("algorithms.kovtun.sampling.sample_patches", accept_any),
    "single cut": ("algorithms.kovtun.potts.run_single_cut_test", accept_any),
    "static label count": (
        "algorithms.message_passing.state.create_message_state",
        has_static_label_count,
    ),
    "trws": ("algorithms.message_passing.trws_dual.TrwsDual.iterate", accept_any),
    "two fronts": (
        "algorithms.message_passing.sweep_order.build_two_front_order",
        lambda order: order.fronts_end > 0,
    ),
    "two threads": ("algorithms.message_passing.sweep_executor.run_sweep", has_split_fronts),
    "unstable variables": (
        "algorithms.message_passing.stability.TrackingIncumbent.find_unstable_variables",
        np.any,
    ),
}
MESSAGE_PATHS = {"crossover", "float32 messages", "two fronts", "two threads"}
MOVE_PATHS = {"float32 flows", "levelling", "renumbering", "trws"}
EXPECTED_PATHS = {
    "auto": {"sampling", "trws"},
    "bp": MESSAGE_PATHS,
    "combilp": {"banded order", "trws"},
    "expansion": MOVE_PATHS,
    "fastpd": MOVE_PATHS | {"levelled duals"},
    "graphcut": {"levelling"},
    "reduce": {"float32 flows", "single cut"},
    "renumber": {"renumbering"},
    "rrr": {"sampling", "single cut"},
    "srmp": {"banded order", "trws"},
    "swap": MOVE_PATHS,
    "trws": MESSAGE_PATHS | {"unstable variables"},
}

REGISTRY = of.default_registry()
SUBJECTS = {name: name for name in sorted(REGISTRY.presets)} | {
    name: component
    for kind in ("solver", "reduction", "objective", "preprocessor")
    for name, component in REGISTRY.components[kind].items()
    if component.__module__.startswith("oriframe_plugins.") and not component.extra
}


@pytest.fixture(autouse=True)
def lower_thresholds(monkeypatch):
    for name, value in THRESHOLDS.items():
        monkeypatch.setattr(name, value)  # raises if the name no longer exists


@pytest.fixture
def optimised_code():
    with decorator.override_bounds_checks(False, built_in=True):
        yield


@contextlib.contextmanager
def require_paths(expected):
    """Fail unless each of the `expected` paths is taken, in any thread."""
    monitoring, tool, event = sys.monitoring, 4, sys.monitoring.events.PY_RETURN
    missing = {
        path: pkgutil.resolve_name(f"oriframe_plugins.{PATHS[path][0]}").__code__
        for path in expected
    }

    def record_return(code, offset, value):
        for path, watched in list(missing.items()):
            if watched is code and PATHS[path][1](value):
                missing.pop(path, None)

    monitoring.use_tool_id(tool, __name__)
    try:
        monitoring.register_callback(tool, event, record_return)
        for code in missing.values():
            monitoring.set_local_events(tool, code, event)
        yield
    finally:
        monitoring.free_tool_id(tool)
    assert not sorted(missing)


def test_expected_paths_name_existing_components():
    assert EXPECTED_PATHS.keys() <= SUBJECTS.keys()


@pytest.mark.parametrize("name", SUBJECTS)
def test_component_conforms(name, monkeypatch):
    monkeypatch.setattr(ROW_REGISTERS, 0)
    with require_paths(EXPECTED_PATHS.get(name, ())):
        testing.check(SUBJECTS[name], cases=60 if name in EXPECTED_PATHS else 15, seed=1)


@pytest.mark.usefixtures("optimised_code")
@pytest.mark.parametrize("name", ["graphcut", "expansion"])
def test_optimised_cuts_conform(name):
    for seed in range(20):
        testing.check_case(name, create_grid_case(seed, 2 if name == "graphcut" else 5))


def create_grid_case(seed, label_count):
    """A 3 x 2 Potts image with integer costs, at times with a warm start or an earlier frame."""
    rng = np.random.default_rng(seed)
    weights = [rng.integers(1, 9, shape) for shape in [(2, 2), (3, 1)]]
    model = of.Model.grid(rng.integers(0, 12, (3, 2, label_count)), weights=weights)
    model = of.Model(model.n_labels, model.factors)
    init = rng.integers(model.n_labels) if seed % 4 == 1 else None
    earlier = rescale_random_costs(model, rng) if seed % 4 == 2 else None
    return testing.Case(model, init, earlier, seed=seed)


@pytest.mark.usefixtures("optimised_code")
@pytest.mark.parametrize(("solver", "label_count"), [("trws", 2), ("trws", 5), ("bp", 5)])
def test_kernels_with_static_label_count_conform(solver, label_count):
    with require_paths({"static label count", "two fronts"}):
        for seed in range(20):
            testing.check_case(solver, create_grid_case(seed, label_count))


def test_auto_conforms_on_large_images(monkeypatch):
    with require_paths({"float32 messages", "static label count"}):
        for seed in range(20):
            testing.check_case("auto", create_grid_case(seed, 5))
    monkeypatch.setattr(ROW_REGISTERS, 0)
    testing.check("auto", cases=40, seed=2)


def test_sample_without_widest_variable_is_valid_model():
    edges = np.column_stack([np.arange(1, 4999), np.arange(2, 5000)])
    model = of.Model([4] + [3] * 4999, [of.Pairwise(edges, np.arange(16).reshape(4, 4) ** 2)])
    patches = sample_patches(model, of.Run())
    assert patches.max_labels == 3 and patches.canonical.interactions
    assert of.Model(patches.n_labels, patches.factors).n_factors == patches.n_factors
