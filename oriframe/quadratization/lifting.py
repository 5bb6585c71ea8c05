"""Lifting an external solver's answer to the model that was quadratized."""

import base64
import functools
import json
import math
import operator
from typing import Any, Self, cast

import attrs
import numpy as np
from numpy.typing import ArrayLike

from .. import files, limits
from ..errors import FormatError, ModelError
from ..io import get_format, serialize
from ..model import Model
from ..numerics import Array, Mask, as_integers, format_first_index
from ..serialization import decode_names
from .encoding import decode_labels
from .samples import Answer, create_names, order_values, to_stored_name

#: The value of the key `format` in a lifter file.
_FORMAT = "oriframe-lifter"
#: Version 2 adds `constraints`, and version 3 `labels`. The lowest possible version is written.
_VERSIONS = 1, 2, 3


@attrs.frozen(eq=False)
class Lifter:
    """The map from labellings of a quadratized model, called answers, to the original labels.

    Variable i takes the label `base[i]` plus the sum of its `widths[i]` entries of an answer. Those
    entries come first, in the order of the variables.

    Attributes
    ----------
    n_variables : int
        The length of an answer, auxiliaries included.
    base : ndarray, in the shape of the original model
        The label of each fixed variable, and 0 for the others.
    widths : ndarray, in the shape of the original model
        The bit count of each variable, which is 0 for a fixed one.
    spins : bool
        Whether the labels 0 and 1 are returned as the spins -1 and +1.
    constraints : Model or None
        A model over the original variables that forbids what the original model forbids. None if
        every answer lifts to a feasible labelling.
    names, states : tuple or None
        Those of the original model.
    labels : ndarray or None
        For a sparse model, the `widths[i] + 1` labels of each variable, concatenated. The sum of a
        variable's entries is then an index into its labels, the first of which is `base[i]`.
    """

    n_variables: int
    base: Array
    widths: Array
    spins: bool = False
    constraints: Model | None = None
    names: tuple[Any, ...] | None = attrs.field(default=None, repr=False)
    states: tuple[tuple[Any, ...], ...] | None = attrs.field(default=None, repr=False)
    labels: Array | None = attrs.field(default=None, repr=False)

    @functools.cached_property
    def answer_names(self) -> tuple[Any, ...] | None:
        """The names of the pairwise model's variables; None if the original has no names."""
        if self.names is None:
            return None
        return create_names(self.names, self.widths.ravel(), self.n_variables)

    def lift(self, answer: Answer, *, check: bool = True, by_name: bool | None = None) -> Any:
        """Return the original model's labels for an answer, or for several.

        Parameters
        ----------
        answer : array_like of shape (..., n_variables), mapping, list of mappings or SampleSet
            Values in 0/1 or in -1/+1. The keys of a mapping and the variables of a sample set, in
            any order, are `answer_names`, or indices if there are none.
        check : bool
            If False, forbidden labellings are returned too, for example to repair them.
        by_name : bool, optional
            Whether to return dicts like `Result.by_name`. The default is true if the original model
            has names and `answer` is not an array of values.

        Returns
        -------
        ndarray of shape (..., *base.shape), dict, or list of dict
            The rows of a sample set keep the order of its `record`.

        Raises
        ------
        ModelError
            If `answer` is malformed, or lifts to a labelling that the original model forbids.
        """
        labels, is_keyed = self._decode_labels(answer)
        if check and (is_forbidden := ~self._compute_feasibility(labels)).any():
            cause = "lifts to a labelling that the original model forbids"
            if not is_forbidden.ndim:
                raise ModelError(f"the answer is infeasible: it {cause}")
            raise ModelError(
                f"{is_forbidden.sum()} of {is_forbidden.size} answers are infeasible: "
                f"answer{format_first_index(is_forbidden)} {cause}. "
                "Select the others with is_feasible(answers)."
            )
        if by_name or (by_name is None and self.names is not None and is_keyed):
            return self._name_labels(labels)
        return self._apply_spins(labels)

    def _apply_spins(self, labels: Array) -> Array:
        return np.asarray(2 * labels - 1 if self.spins else labels)

    def _name_labels(self, labels: Array) -> Any:
        """Return a dict for one labelling, and nested lists of them for a stack."""
        if labels.ndim > self.base.ndim:
            return [self._name_labels(row) for row in labels]
        if self.states is None:
            values = self._apply_spins(labels).ravel().tolist()
        else:
            values = list(map(operator.getitem, self.states, labels.ravel().tolist(), strict=True))
        return dict(zip(self.names or range(len(values)), values, strict=True))

    def is_feasible(self, answer: Answer) -> Mask:
        """Return whether each answer lifts to a labelling that the original model allows.

        Parameters
        ----------
        answer : array_like, mapping, list of mappings or SampleSet
            As for `lift`.

        Returns
        -------
        ndarray of bool, of shape (...)
        """
        return self._compute_feasibility(self._decode_labels(answer)[0])

    def _compute_feasibility(self, labels: Array) -> Mask:
        stack_shape = labels.shape[: labels.ndim - self.base.ndim]
        if self.constraints is None:
            return np.ones(stack_shape, bool)
        rows = labels.reshape(math.prod(stack_shape), self.base.size)
        # Samplers return the same labelling many times.
        keys = [row.tobytes() for row in rows]
        distinct = dict(zip(keys, rows, strict=True))
        energies = {key: self.constraints.energy(row) for key, row in distinct.items()}
        return np.array([energies[key] < math.inf for key in keys], bool).reshape(stack_shape)

    def _decode_labels(self, answer: Answer) -> tuple[Array, bool]:
        """Return the original labels, and whether `answer` is keyed by variable."""
        ordered = order_values(answer, self.answer_names or range(self.n_variables))
        values = as_integers(cast(ArrayLike, answer) if ordered is None else ordered, "answer")
        if values.shape[-1:] != (self.n_variables,):
            raise ModelError(
                f"answer must have shape ({self.n_variables},), a value for each variable of the "
                f"pairwise model, not {values.shape}"
            )
        low = -1 if (values == -1).any() else 0
        if (is_invalid := (values != 1) & (values != low)).any():
            index = format_first_index(is_invalid)
            raise ModelError(f"answer{index} is {values[is_invalid][0]}, not {low} or 1")
        offsets = decode_labels(values == 1, self.widths.ravel())
        if self.labels is None:
            labels = self.base.ravel() + offsets
        else:
            counts = self.widths.ravel() + 1
            labels = self.labels[counts.cumsum() - counts + offsets]
        return labels.reshape(values.shape[:-1] + self.base.shape), ordered is not None

    def save(self, path: files.FilePath) -> None:
        """Write the lifter as JSON, atomically.

        Parameters
        ----------
        path : str or path-like
            The output file.
        """
        files.write_atomically(self.serialize(), path)

    def serialize(self) -> bytes:
        """Return the JSON that `save` writes."""
        record = {
            "format": _FORMAT,
            "version": 1,
            "n_variables": int(self.n_variables),
            "spins": self.spins,
            "shape": self.base.shape,
            "base": self.base.ravel().tolist(),
            "widths": self.widths.ravel().tolist(),
        }
        if self.constraints is not None:
            data = serialize(self.constraints, "constraints.npz")
            record |= {"version": 2, "constraints": base64.b64encode(data).decode()}
        if self.labels is not None:
            record |= {"version": 3, "labels": self.labels.tolist()}
        if self.names is not None or self.states is not None:
            names = to_stored_name(self.names)
            if names and len(set(names)) < len(names):  # distinct objects can have one repr
                names = None
            record |= {"names": names, "states": to_stored_name(self.states)}
        return json.dumps(record).encode()

    @classmethod
    def load(cls, path: files.FilePath) -> Self:
        """Read a lifter that `save` wrote.

        Parameters
        ----------
        path : str or path-like
            The JSON file.

        Returns
        -------
        Lifter

        Raises
        ------
        FormatError
            If the file cannot be read, or is not a valid lifter.
        """
        with files.prefix_errors_with_path(path):
            text = files.read_bytes(path).decode("utf-8-sig")
            try:
                record = json.loads(text)
            except (ValueError, RecursionError) as error:
                raise FormatError(f"not valid JSON: {error}") from None
            if not isinstance(record, dict) or record.get("format") != _FORMAT:
                raise FormatError("is not a lifter file of `oriframe quadratize`")
            if record.get("version") not in _VERSIONS:
                raise FormatError(f"has version {record.get('version')!r}, not 1, 2 or 3")
            variable_count = _read_counts(record, "n_variables", 0).item()
            shape = _read_counts(record, "shape", 1).tolist()
            base, widths = _read_counts(record, "base", 1), _read_counts(record, "widths", 1)
            limits.check_limit(len(shape), limits.TABLE_ORDER, "axis count")
            limits.check_limit(math.prod(filter(None, shape)), limits.VARIABLES, "variable count")
            if not len(base) == len(widths) == math.prod(shape) or widths.sum() > variable_count:
                raise FormatError("`shape`, `base`, `widths` and `n_variables` do not agree")
            if not isinstance(spins := record.get("spins"), bool):
                raise FormatError("`spins` must be true or false")
            labels, max_labels = None, base + widths
            if record["version"] == 3:
                labels, counts = _read_counts(record, "labels", 1), widths + 1
                if len(labels) != counts.sum():
                    raise FormatError("`labels` does not agree with `widths`")
                max_labels = np.maximum.reduceat(labels, counts.cumsum() - counts)
            has_constraints = record["version"] == 2 or (
                record["version"] == 3 and "constraints" in record
            )
            constraints = _load_constraints(record) if has_constraints else None
            if constraints is not None and (
                constraints.n_variables != len(base) or (max_labels >= constraints.n_labels).any()
            ):
                raise FormatError("`constraints` does not agree with `base` and `widths`")
            arrays = base.reshape(shape), widths.reshape(shape)
            names = _read_names(record, max_labels)
            return cls(variable_count, *arrays, spins, constraints, *names, labels)


def _read_names(record: dict[str, Any], max_labels: Array) -> tuple[Any, Any]:
    """Return `names` and `states`, which must cover the variables and their `max_labels`."""
    names, states = (decode_names(record.get(key)) for key in ("names", "states"))
    try:
        counts = max_labels + 1 if states is None else np.array(list(map(len, states)), int)
        model = Model(counts, names=names, states=states)
    except (ModelError, TypeError) as error:
        raise FormatError(f"`names` or `states` is invalid: {error}") from None
    if len(counts) != len(max_labels) or (counts <= max_labels).any():
        raise FormatError("`states` does not agree with `base` and `widths`")
    return model.names, model.states


def _load_constraints(record: dict[str, Any]) -> Model:
    with files.prefix_errors_with_path("constraints"):
        try:
            data = base64.b64decode(record["constraints"], validate=True)
        except KeyError, TypeError, ValueError:
            raise FormatError("expected a .npz model in base64") from None
        return get_format("constraints.npz", "read").read(data)


def _read_counts(record: dict[str, Any], key: str, ndim: int) -> Array:
    values = as_integers(record.get(key, -1), f"`{key}`")
    if values.ndim != ndim or ((values < 0) | (values > limits.VARIABLES)).any():
        raise FormatError(f"`{key}` must be {'a list of counts' if ndim else 'a count'}")
    return values.astype(np.int64)
