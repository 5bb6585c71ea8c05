"""dimod's models and samplers. Needs the extra `dimod`.

In a binary model, label 0 is the value 0 or the spin -1, and label 1 is the value 1 or the spin +1.
"""

from .conversion import from_dimod, to_dimod
from .sampler import as_sampler
from .solver import Dimod

__all__ = ["Dimod", "as_sampler", "from_dimod", "to_dimod"]
