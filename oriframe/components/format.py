"""The interface of file formats."""

from typing import ClassVar

import attrs

from ..model import Evidence, Model
from ..numerics import Array
from .interfaces import Component
from .registry import Registry, default_registry
from .result import Result

_METHODS = "read", "write", "read_evidence", "read_labels", "read_result", "write_result"


@attrs.frozen
class Format(Component):
    """A file format, which overrides the methods for the objects that its files can hold.

    The methods convert between objects and uncompressed bytes. They raise `FormatError` with the
    location and the cause; the caller adds the file name.

    Attributes
    ----------
    suffixes : tuple of str
        The file suffixes that select the format, in lower case and with the dot.
    stores : frozenset of str
        What a file stores besides costs and labels: a model's "names" (of variables and states),
        "shape", "mask", "upper_bound" and "negated", and a result's "status".
    rounds : bool
        Whether a file holds differences of costs, so that each energy has a rounding error relative
        to the model's largest costs.
    """

    kind = "format"
    suffixes: ClassVar[tuple[str, ...]] = ()
    stores: ClassVar[frozenset[str]] = frozenset()
    rounds: ClassVar[bool] = False

    #: The registry in which `read` or `write` found this format; None if it was created directly.
    _registry: Registry | None = attrs.field(default=None, init=False, eq=False, repr=False)

    @property
    def registry(self) -> Registry:
        """The registry that resolves the names of factor types in a file."""
        return self._registry or default_registry()

    def read(self, data: bytes) -> Model:
        """Parse the file contents `data` as a model."""
        raise NotImplementedError

    def write(self, model: Model) -> bytes:
        """Return the contents of a file that has the energies of `model`."""
        raise NotImplementedError

    def read_evidence(self, data: bytes) -> Evidence:
        """Parse the file contents `data` as a mapping from variables to observed labels."""
        raise NotImplementedError

    def read_labels(self, data: bytes) -> Array:
        """Parse the file contents `data` as an integer array of labels."""
        raise NotImplementedError

    def read_result(self, data: bytes) -> Result:
        """Parse the file contents `data` as a complete result."""
        raise NotImplementedError

    def write_result(self, result: Result) -> bytes:
        """Return the contents of a file that holds `result`, or at least its labels."""
        raise NotImplementedError

    @classmethod
    def jobs(cls) -> list[str]:
        """Return the names of the read and write methods that this format overrides."""
        return [name for name in _METHODS if getattr(cls, name) is not getattr(Format, name)]
