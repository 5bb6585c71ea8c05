"""The random generators of all instances. ORIFRAME_SEED, an integer, selects other instances."""

import os

import numpy as np


def create_rng(seed: int) -> np.random.Generator:
    """Return the generator of one instance. With ORIFRAME_SEED unset or 0, it has just `seed`."""
    offset = int(os.environ.get("ORIFRAME_SEED", 0))
    return np.random.default_rng([seed, offset] if offset else seed)
