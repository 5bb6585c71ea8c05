"""Cancellable sweeps over a `SweepOrder`, with a second thread for its second front."""

from collections.abc import Callable
from typing import NamedTuple

import oriframe as of

from .sweep_order import SweepOrder


class Span(NamedTuple):
    """The `length` positions `start`, `start + step`, ... of a sweep."""

    #: 0 or 1. Spans that run at the same time have different fronts.
    front: int
    start: int
    length: int
    step: int


type Visitor[T] = Callable[[Span, of.CancellationToken], T]


def run_sweep[T](
    order: SweepOrder, visit: Visitor[T], run: of.Run, *, backward: bool, split_fronts: bool = False
) -> list[T]:
    """Visit every position and return the results of `visit`, or raise OutOfTimeError.

    With `split_fronts`, one thread makes the same calls as two, so the results are identical.
    """
    run.require_time()
    fronts_end, step, results = order.fronts_end, -1 if backward else 1, []
    for start, stop in [(0, fronts_end), (fronts_end, len(order.variables))][::step]:
        first, count = stop - 1 if backward else start, stop - start
        if not count:
            continue
        if stop > fronts_end or not (split_fronts or run.threads > 1):
            results.append(visit(Span(0, first, count, step), run.create_token()))
        else:
            spans = [Span(k, first + k * step, count // 2, 2 * step) for k in (0, 1)]
            results += run.map_kernel(visit, [(span,) for span in spans])
    return results
