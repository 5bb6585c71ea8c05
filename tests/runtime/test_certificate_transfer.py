"""Transferring bounds and persistency from a rewritten model to the original."""

import numpy as np
import pytest

import oriframe as of
from oriframe.plugin_api import transfer_certificate


@pytest.mark.parametrize(("slack", "expected_count"), [(0.0, 2), (1e-3, 0)])
def test_slack_applies_to_forbidden_answer(slack, expected_count):
    model, rewritten = of.Model([2] * 5, [of.Unary([[np.inf, 0]], [3])]), of.Model([2] * 5)
    labels, persistent = np.zeros(5, np.uint32), np.arange(5) < 2
    solution = of.Solution(labels, -1.0, persistent)
    transferred = transfer_certificate(solution, rewritten, slack, model, labels, persistent)
    assert transferred.n_persistent == expected_count


@pytest.mark.parametrize(("offset", "is_proved"), [(1e9, True), (1e14, True), (1e17, False)])
def test_integer_proof_transfers_only_if_tolerance_hides_no_gap(offset, is_proved):
    model = of.Model([2], [of.Unary([[45, 57]])])
    rewritten = of.Model(
        [2, 1], [of.Unary([[offset + 45, offset + 57]], [0]), of.Unary([[-offset]], [1])]
    )
    labels, persistent = np.zeros(2, np.uint32), np.ones(2, bool)
    solution = of.Solution(labels, 45.0, persistent)
    transferred = transfer_certificate(solution, rewritten, 0.0, model, labels[:1], persistent[:1])
    assert (transferred.lower_bound == 45, transferred.persistent.all()) == (is_proved, is_proved)
