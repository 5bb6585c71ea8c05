"""High-degree monomials as chains of AND gates."""

import numpy as np

import oriframe as of
from oriframe.plugin_api import canonicalize_factors, freeze

from ..graph.flat_unary import iter_unary_batches

#: The highest degree whose table is smaller than its chain.
MAX_TABLE_DEGREE = 5
#: The table over (x, y, z) that allows only z = x and y.
_AND_GATE = np.where(np.equal.outer([[0, 0], [0, 1]], [0, 1]), 0, np.inf)


def split_long_monomials(model: of.Model) -> of.Model:
    """Return the model with a variable for each partial product, after the original variables.

    A chain has no cycle, so its relaxation is as tight as that of the monomial's table.
    """
    form = model.canonical
    variable_count, batches = model.n_variables, list[of.Factors]()
    for batch in form.interactions:
        if not isinstance(batch, of.Monomials) or batch.order <= MAX_TABLE_DEGREE:
            batches.append(batch)
            continue
        scopes = batch.scopes
        products = variable_count + np.arange(scopes[:, 1:].size).reshape(len(batch), -1)
        prefixes = np.column_stack([scopes[:, 0], products[:, :-1]])
        gates = np.stack([prefixes, scopes[:, 1:], products], axis=-1).reshape(-1, 3)
        batches += [of.Table(gates, _AND_GATE), of.Monomials(products[:, -1:], batch.coefficients)]
        variable_count += products.size
    if not (added_count := variable_count - model.n_variables):
        return model
    n_labels = freeze(np.pad(model.n_labels, (0, added_count), constant_values=2))
    canonical = canonicalize_factors(
        n_labels, [*iter_unary_batches(model), *batches], form.constant
    )
    return of.Model.from_canonical(n_labels, canonical)
