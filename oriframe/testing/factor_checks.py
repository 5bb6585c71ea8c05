"""The contract of a factor type: every method of the protocol agrees with `at`."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import attrs
import numpy as np

from ..components import default_registry
from ..model import Assignment, Encoder, Factors, Model
from ..numerics import RELATIVE_TOLERANCE, Array, freeze
from ..runtime import Pipeline
from .brute_force import compute_magnitudes, energies, iter_terms
from .cases import Case
from .errors import ConformanceError, require
from .random_models import add_random_unary, create_factor_model
from .reference_costs import COST_ARGUMENTS
from .solver_checks import check_solver

#: The format that stores every factor type.
_NATIVE_FORMAT = "npz"
#: A type may have no example for most label counts.
_ATTEMPTS_PER_CASE = 20


def iter_factor_cases(
    factor_type: type[Factors], samples: Iterable[Model], case_count: int, seed: int
) -> Iterator[tuple[str, Case]]:
    """Yield a case for each of `samples`, and `case_count` random ones, with their descriptions."""
    samples, remaining_count = list(samples), case_count
    for index, model in enumerate(samples):
        has_type = any(type(batch) is factor_type for batch in model.factors)
        require(has_type, "nothing checked", f"sample {index} has no {factor_type.__name__}")
        yield f"sample {index}", Case(model, seed=seed)
    for index in range(_ATTEMPTS_PER_CASE * case_count):
        rng = np.random.default_rng([seed, index])
        example = create_factor_model(factor_type, rng)
        if example is None and samples:
            example = add_random_unary(samples[index % len(samples)], rng)
        if example is not None:
            yield f"random case {index} of seed {seed}", Case(example, seed=index)
            if not (remaining_count := remaining_count - 1):
                return
    require(
        samples or remaining_count < case_count,
        "nothing checked",
        f"define {factor_type.__name__}.create_example, or give small models in `samples`",
    )


def check_factors(factor_type: type[Factors], case: Case) -> None:
    """Check the batches of `factor_type` in a case, and then the default pipeline on its model."""
    model, rng = case.model, np.random.default_rng(case.seed)
    for batch in model.factors:
        if type(batch) is factor_type:
            _check_batch(batch, model.n_labels, rng)
    file_format = default_registry().find("format", _NATIVE_FORMAT)()
    with _report_as("file"):
        loaded = file_format.read(file_format.write(model))
        _require_close(energies(loaded), energies(model), compute_magnitudes(model), "energy")
    solver = Pipeline.from_config({})
    check_solver(solver, attrs.evolve(case, easy=True), is_exact=False, gives_bound=False)


def _check_batch(batch: Factors, n_labels: Array, rng: np.random.Generator) -> None:
    """Call each method on the batches on which the core would call it."""
    original = _Subject(batch, n_labels, rng)
    _run_checks(original, _check_at, _check_split, _check_arrays)
    for part in batch.split(n_labels):
        subject = original if part is batch else _Subject(part, n_labels, rng)
        _run_checks(subject, *_GENERAL_CHECKS)
    for part in original.model.canonical.interactions:
        if type(part) is type(batch):
            subject = original if part is batch else _Subject(part, n_labels, rng)
            _run_checks(subject, *_CANONICAL_CHECKS)


class _MismatchError(Exception):
    """The evidence against the method that is being checked."""


@contextlib.contextmanager
def _report_as(method: str) -> Iterator[None]:
    """Convert any exception to a ConformanceError that names `method`."""
    try:
        yield
    except _MismatchError as error:
        raise ConformanceError(f"wrong {method}", str(error)) from None
    except Exception as error:
        raise ConformanceError(f"wrong {method}", f"raised {error!r}") from error


def _run_checks(subject: _Subject, *checks: Callable[[_Subject], None]) -> None:
    for check in checks:
        with _report_as(check.__name__.removeprefix("_check_")):
            check(subject)


def _require(condition: object, evidence: str) -> None:
    if not condition:
        raise _MismatchError(evidence)


def _require_close(actual: Any, expected: Array, magnitudes: Any, what: str) -> None:
    """Compare arrays of costs, up to the rounding of sums with the given `magnitudes`."""
    actual = np.asarray(actual)
    _require(actual.shape == expected.shape, f"the shape is {actual.shape}, not {expected.shape}")
    is_wrong = ~np.isclose(actual, expected, rtol=0, atol=RELATIVE_TOLERANCE * magnitudes)
    for index in np.argwhere(is_wrong)[:1].tolist():
        raise _MismatchError(f"the {what} at {index} is {actual[*index]}, not {expected[*index]}")


def _get_finite_magnitudes(costs: Array) -> Array:
    return np.where(np.isfinite(costs), np.abs(costs), 0)


class _Subject:
    """A batch, with what `at` returns for every labelling."""

    def __init__(self, batch: Factors, n_labels: Array, rng: np.random.Generator) -> None:
        self.batch, self.n_labels, self.rng = batch, n_labels, rng
        self.model = Model(n_labels, [batch])
        #: Shape (*n_labels, n).
        self.labellings = np.moveaxis(np.indices(n_labels.tolist()), 0, -1)
        with _report_as("at"):
            rows = [batch.at(labels) for labels in self.labellings.reshape(-1, len(n_labels))]
            shape = np.shape(rows[0])
            _require(shape == (len(batch),), f"the shape is {shape}, not ({len(batch)},)")
            #: Shape (*n_labels, m).
            self.costs = np.array(rows, np.float64).reshape(*n_labels, len(batch))
            _require((self.costs > -np.inf).all(), "a cost is NaN or -inf")
        self.energies = self.costs.sum(axis=-1)
        self.magnitudes = _get_finite_magnitudes(self.costs).sum(axis=-1)

    def sample_labels(self) -> Array:
        return self.model.as_labels(self.rng.integers(self.n_labels))

    def compute_energies(self, batches: Iterable[Factors], n_labels: Array | None = None) -> Array:
        """Sum `batches`, by default over the same variables, for every labelling."""
        return energies(
            Model(self.n_labels if n_labels is None else n_labels).with_factors(batches)
        )

    def require_energies(self, actual: Array, expected: Array | None = None) -> None:
        """Compare energies of any labellings, with the tolerance of the largest magnitude."""
        expected = self.energies if expected is None else expected
        _require_close(actual, expected, self.magnitudes.max(), "energy")

    def require_equivalent(self, batches: Iterable[Factors]) -> None:
        self.require_energies(self.compute_energies(batches))


# Each function `_check_NAME` checks the method NAME.


def _check_at(subject: _Subject) -> None:
    labels = subject.sample_labels().astype(np.int64)
    costs = subject.batch.at(labels)
    _require(np.array_equal(costs, subject.costs[*labels]), f"two calls differ at {labels}")
    if [*subject.batch.split(subject.n_labels)] == [subject.batch]:
        for row, scope in enumerate(subject.batch.scopes.tolist()):
            index = [slice(None) if v in scope else slice(1) for v in range(len(labels))]
            is_constant = (subject.costs[..., row] == subject.costs[*index, row]).all()
            _require(is_constant, f"factor {row} depends on a variable outside its scope {scope}")
    if type(subject.batch) in COST_ARGUMENTS:  # a built-in type has an independent definition
        subject.require_equivalent([subject.batch])


def _check_arrays(subject: _Subject) -> None:
    batch = subject.batch
    constructor, arguments, *_ = batch.__reduce__()
    subject.require_equivalent([type(batch)(**batch.arrays())])
    subject.require_equivalent([constructor(*arguments)])


def _check_split(subject: _Subject) -> None:
    subject.require_equivalent(subject.batch.split(subject.n_labels))


def _check_compute_costs(subject: _Subject) -> None:
    expected = subject.costs[*(labels := subject.sample_labels())]
    costs = subject.batch.compute_costs(labels)
    _require_close(costs, expected, _get_finite_magnitudes(expected), "cost")


def _check_sum_costs(subject: _Subject) -> None:
    labels = subject.sample_labels()
    total, compensation, magnitude = subject.batch.sum_costs(labels)
    actual = [total + compensation if total < math.inf else total, magnitude]
    expected = np.array([subject.energies[*labels], np.abs(subject.costs[*labels]).sum()])
    _require_close(actual, expected, subject.magnitudes[*labels], "pair (sum, magnitude)")


def _check_gather_costs(subject: _Subject) -> None:
    batch, expected = subject.batch, subject.costs.reshape(-1, len(subject.batch))
    tuples = subject.labellings.reshape(len(expected), -1)[:, batch.scopes]
    # The fallback evaluates one labelling per tuple, so only a sample of them is compared.
    sample = subject.rng.permutation(len(expected))[:64]
    tuples, expected = tuples[sample], expected[sample]
    magnitudes = _get_finite_magnitudes(expected)
    for dtype in (np.int64, np.uint32) if batch.order else ():
        columns = list(np.moveaxis(tuples, -1, 0).astype(dtype))
        costs = batch.gather_costs(np.arange(len(batch)), columns)
        _require_close(costs, expected, magnitudes, f"cost of the {dtype.__name__} labels")
        costs = batch.gather_costs(0, [column[:, 0] for column in columns])
        _require_close(costs, expected[:, 0], magnitudes[:, 0], "cost of the scalar row 0")


def _check_count_table_entries(subject: _Subject) -> None:
    actual = subject.batch.count_table_entries(subject.n_labels)
    expected = subject.n_labels[subject.batch.scopes].prod(axis=1).sum()
    _require(actual == expected, f"the count is {actual}, not {expected}")


def _check_iter_weighted_tables(subject: _Subject) -> None:
    total = np.zeros(subject.energies.shape)
    for scopes, tables, weights in subject.batch.iter_weighted_tables(subject.n_labels):
        for row, scope in enumerate(scopes):
            table, weight = (tables[row], 1) if weights is None else (tables[0], weights[row])
            shape = tuple(subject.n_labels[scope].tolist())
            _require(table.shape == shape, f"a table has shape {table.shape}, not {shape}")
            total += _multiply(weight, table[*(subject.labellings[..., v] for v in scope)])
    subject.require_energies(total)


def _multiply(weights: Any, values: Any) -> Array:
    """Multiply in float64, with 0 times `inf` equal to 0."""
    is_nonzero = (weights != 0) & (values != 0)
    return np.asarray(np.where(is_nonzero, weights, 0.0) * np.where(is_nonzero, values, 0.0), float)


def _check_list_costs(subject: _Subject) -> None:
    if (listed := subject.batch.list_costs(subject.n_labels)) is None:
        return
    weights = 1 if listed.weights is None else listed.weights[:, None]
    values = _multiply(weights, listed.values.astype(np.float64))
    for row, spanning in enumerate(np.broadcast_to(values, (len(subject.batch), values.shape[1]))):
        costs = subject.costs[..., row]
        margin = RELATIVE_TOLERANCE * _get_finite_magnitudes(costs)
        high = spanning.max(initial=-np.inf, where=spanning < np.inf)
        is_spanned = (costs + margin >= spanning.min()) & (costs - margin <= high)
        for cost in costs[np.where(costs == np.inf, np.inf not in spanning, ~is_spanned)][:1]:
            raise _MismatchError(f"factor {row} can cost {cost}, outside the values {spanning}")


def _check_is_integral(subject: _Subject) -> None:
    fractions = subject.costs[subject.costs != np.round(subject.costs)]
    _require(not (subject.batch.is_integral() and len(fractions)), f"a cost is {fractions[:1]}")


def _check_select(subject: _Subject) -> None:
    batch, n_labels = subject.batch, subject.n_labels
    rows = np.flatnonzero(subject.rng.random(len(batch)) < 0.6)
    expected = subject.costs[..., rows].sum(axis=-1)
    subject.require_energies(subject.compute_energies([batch.select(rows)]), expected)
    reversed_scopes = freeze((len(n_labels) - 1 - batch.scopes[rows]).astype(np.uint32))
    selected = batch.select(rows, reversed_scopes)
    subject.require_energies(subject.compute_energies([selected], n_labels[::-1]).T, expected)


def _check_concatenate(subject: _Subject) -> None:
    batch = subject.batch
    copy, first = type(batch)(**batch.arrays()), batch.select(np.arange(1))
    for part, costs in (copy, subject.energies), (first, subject.costs[..., 0]):
        if type(part) is type(batch) and batch.get_merge_key() == part.get_merge_key():
            merged = subject.compute_energies([batch.concatenate([part])])
            subject.require_energies(merged, subject.energies + costs)


def _check_simplify(subject: _Subject) -> None:
    if (batches := subject.batch.simplify(subject.n_labels)) is not None:
        subject.require_equivalent(batches)
    else:
        is_distinct = np.diff(np.sort(subject.batch.scopes)).all()
        _require(is_distinct, "None is returned, although a scope repeats a variable")


def _check_remove_offsets(subject: _Subject) -> None:
    remainder, terms = subject.batch.remove_offsets()
    offset = math.fsum(terms)
    actual = subject.compute_energies([remainder]) + offset
    _require_close(actual, subject.energies, subject.magnitudes.max() + abs(offset), "energy")


def _check_scale_negative_costs(subject: _Subject) -> None:
    expected = np.where(subject.costs < 0, subject.costs / 2, subject.costs).sum(axis=-1)
    actual = subject.compute_energies(subject.batch.scale_negative_costs(0.5))
    subject.require_energies(actual, expected)


def _check_soften(subject: _Subject) -> None:
    penalty = 2.0 ** math.frexp(4 * subject.magnitudes.max())[1]
    actual = subject.compute_energies(subject.batch.soften(penalty))
    is_allowed = subject.energies < np.inf
    subject.require_energies(np.where(is_allowed, actual, np.inf))
    # The other costs that such a labelling pays sum to a quarter of the penalty at most.
    for energy in actual[~is_allowed & ~((actual >= penalty / 2) & (actual < np.inf))][:1]:
        raise _MismatchError(f"a forbidden labelling costs {energy} with the penalty {penalty}")


def _check_crop(subject: _Subject) -> None:
    subject.require_equivalent([subject.batch.crop(subject.n_labels[subject.batch.scopes].max())])


def _check_condition(subject: _Subject) -> None:
    for has_unary in True, False:
        is_fixed = subject.rng.random(len(subject.n_labels)) < 0.5
        labels = np.where(is_fixed, subject.sample_labels(), 0).astype(np.uint32)
        new_index = np.where(is_fixed, 0, np.cumsum(~is_fixed) - 1).astype(np.uint32)
        n_labels = subject.n_labels[~is_fixed]
        unary = np.zeros((len(n_labels), subject.model.max_labels))
        assignment = Assignment(is_fixed, freeze(labels), new_index)
        constant, batches = subject.batch.condition(assignment, unary if has_unary else None)
        actual = subject.compute_energies(batches, n_labels) + constant
        for costs, axis in zip(unary, np.indices(n_labels.tolist()), strict=True):
            actual += costs[axis]
        index = [
            label if fixed else slice(None) for label, fixed in zip(labels, is_fixed, strict=True)
        ]
        subject.require_energies(actual, subject.energies[*index, ...])


def _check_relabel(subject: _Subject) -> None:
    choices = [np.unique(subject.rng.integers(count, size=count)) for count in subject.n_labels]
    counts = np.array(list(map(len, choices)))
    offsets, labels = np.r_[0, counts.cumsum()], np.concatenate(choices).astype(np.uint32)
    actual = subject.compute_energies([subject.batch.relabel(offsets, labels)], counts)
    subject.require_energies(actual, subject.energies[np.ix_(*choices)])


def _check_encode(subject: _Subject) -> None:
    encoder = Encoder(subject.n_labels, labels := subject.sample_labels())
    if (batches := subject.batch.encode(encoder)) is None:
        return
    batches = list(batches)  # a generator adds its variables as it runs
    encoded = Model(encoder.n_labels, batches)
    magnitudes = subject.magnitudes.max() + sum(
        _get_finite_magnitudes(t).max() for _, t in iter_terms(encoded)
    )
    _require_close(energies(encoded, first=len(labels)), subject.energies, magnitudes, "energy")
    actual, expected = np.array(encoded.energy(encoder.labels)), subject.energies[*labels, ...]
    _require_close(actual, expected, magnitudes, f"energy of the start labels {encoder.labels}")


#: The checks of a batch with rectangular scopes.
_GENERAL_CHECKS = (
    _check_compute_costs,
    _check_sum_costs,
    _check_gather_costs,
    _check_count_table_entries,
    _check_iter_weighted_tables,
    _check_list_costs,
    _check_is_integral,
    _check_select,
    _check_concatenate,
    _check_simplify,
    _check_remove_offsets,
    _check_scale_negative_costs,
)
#: The checks of a batch of order 2 or more in the canonical form.
_CANONICAL_CHECKS = _check_soften, _check_crop, _check_condition, _check_relabel, _check_encode
