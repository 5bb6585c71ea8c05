"""The parser of decimal numbers."""

import decimal
import math

import numpy as np
import pytest

from oriframe_plugins.formats.support import decimals


def test_parse_numbers_matches_float():
    rng = np.random.default_rng(0)
    values = rng.normal(size=500) * 10.0 ** rng.integers(-30, 30, 500)
    tokens = [
        f"{x:.{digits}{style}}" for x in values for digits in (0, 5, 14, 16) for style in "fEg"
    ]
    tokens += ["+1", "1.", ".5", "-.5e+1", "9007199254740993", "1e22", "1e23", "-inf", "0e999"]
    assert decimals.parse_numbers("\t".join(tokens)).tolist() == list(map(float, tokens))
    for token in "-", ".", "1e", "e1", "1e-", "1.2.3", "1-2", "--1", "1\x012", "\u22121":
        with pytest.raises(ValueError):
            decimals.parse_numbers(f"1 {token} 2")


def test_long_decimals_near_ties_are_rounded_correctly():
    rng = np.random.default_rng(0)
    values = [*(rng.random(100) * 10.0 ** rng.integers(-300, 300, 100)).tolist(), 2.0**53, 2.0**80]
    with decimal.localcontext(prec=40):
        ties = [decimal.Decimal(x) + decimal.Decimal(math.ulp(x)) / 2 for x in values]
        tokens = [f"{tie:.{digits}e}" for tie in ties for digits in (16, 18, 29, 35)]
    assert decimals.parse_numbers(" ".join(tokens)).tolist() == list(map(float, tokens))


def test_no_token_is_split_between_blocks(monkeypatch):
    monkeypatch.setattr(decimals, "_BLOCK_SIZE", 3)
    assert decimals.parse_numbers("12345 6\n\n+7 inf 8").tolist() == [12345, 6, 7, np.inf, 8]
