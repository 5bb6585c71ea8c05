"""`ModelCache`: one read of a model file for all the rows that solve it."""

import copy
from collections.abc import Sequence
from pathlib import Path

from ..io import read
from ..model import Model
from .source_files import hash_file


def hash_files(paths: Sequence[Path]) -> list[str] | None:
    """Return the digests of `paths`; None unless all are readable regular files."""
    digests = [digest for path in paths if (digest := hash_file(path))]
    return digests if len(digests) == len(paths) else None


class ModelCache:
    """Holds the model that was read last. It is pickled as an empty cache."""

    def __init__(self) -> None:
        self._entry: tuple[object, Model] | None = None

    def __reduce__(self) -> tuple[type[ModelCache], tuple[()]]:
        return ModelCache, ()

    def read_model(
        self, paths: tuple[Path, ...], is_hashed: bool
    ) -> tuple[Model, list[str] | None]:
        """Read a model and any evidence. If `is_hashed`, return the digests of the contents too.

        The digests are None if a file changed while it was read.
        """
        digests, entry = hash_files(paths) if is_hashed else [], self._entry
        if entry and entry[0] == (paths, digests):
            # A copy has none of the analyses that an earlier row's solve has cached.
            return copy.copy(entry[1]), digests
        self._entry = entry = None  # frees the previous model before the next is allocated
        model = read(*paths[:2])  # type: ignore[arg-type]
        if digests is None or (is_hashed and digests != hash_files(paths)):
            return model, None
        self._entry = (paths, digests), model
        return model, digests
