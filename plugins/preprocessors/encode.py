"""The threshold encoding (Schlesinger and Flach 2006), for reductions and QPBO on any model."""

import attrs
import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    build_penalty_form,
    decode_labels,
    encode_labels,
    encode_model,
    transfer_certificate,
)

#: These have a pairwise form that is smaller than the encoding of their lowered factors.
_QUADRATIC_TYPES = (
    of.LabelCost,
    of.HigherOrderPotts,
    of.Linear,
    of.AllDifferent,
    of.Clauses,
    of.Parities,
)


@attrs.frozen
class Encode(of.Preprocessor):
    """Encodes each variable with L labels as L - 1 ordered bits."""

    paper = "Schlesinger and Flach 2006, Transforming an arbitrary minsum problem into a binary one"
    accepts = of.Accepts(factor_types=_QUADRATIC_TYPES, consecutive_labels=True)
    keeps = of.Keeps.EVERY_ENERGY
    #: Its costs are differences of the model's, so rounding may invalidate a proof.
    rounds = True

    def gives(self, traits: of.Traits) -> of.Traits:
        # With other factor types, the order is known only after they are converted to pairwise.
        order = 2 if traits.factor_types else max(traits.order, 2)
        return traits if traits.labels <= 2 else of.Traits(order, 2, False)

    def simplify(self, problem: of.Problem, run: of.Run) -> of.Simplified:
        model = problem.model
        if model.max_labels == 2:
            return of.Simplified.to(problem)
        softened, start, penalty_slack = build_penalty_form(model, problem.init)
        binary, slack = encode_model(softened)
        run.record(slack=(slack := slack + penalty_slack))
        bits, widths = encode_labels(start, softened.n_labels - 1), model.n_labels - 1
        init = None if problem.init is None else binary.as_labels(bits)

        def lift(solution: of.Solution) -> of.Solution:
            labels = decode_labels(solution.labels, widths)
            is_proved = decode_labels(np.asarray(solution.persistent), widths) == widths
            return transfer_certificate(solution, binary, slack, model, labels, is_proved)

        return of.Simplified([of.Problem(binary, init)], lift)
