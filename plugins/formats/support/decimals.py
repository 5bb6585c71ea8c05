"""Correctly rounded parsing of decimal numbers.

A decimal m * 10^e with m < 2^53 and |e| <= 22 needs one multiplication or division of exact
operands (Clinger 1990). A longer one is multiplied in pairs of floats, with about 100 correct bits,
which decide the rounding unless the product is nearly a tie (Ziv 1991). NumPy parses the rest.
"""

import re
from collections.abc import Iterator

import numpy as np

import oriframe as of
from oriframe.plugin_api import (
    EXACT_INTEGER_LIMIT,
    SAFETY_MARGIN,
    Array,
    Reals,
    two_product,
    two_sum,
)

#: Up to these exponents, a power of ten is exact, and a product of pairs cannot underflow.
_MAX_EXACT_EXPONENT, _MAX_EXPONENT = 22, 250
#: One more digit keeps a smaller number exact.
_MAX_EXTENSIBLE = int(EXACT_INTEGER_LIMIT) // 10
_BLOCK_SIZE = 2**18
_SEPARATOR = re.compile(r"\s", re.ASCII)
_SPACE, _TAB, _RETURN, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _UPPER_E, _LOWER_E = b" \t\r+-.09Ee"


def _split_power(exponent: int) -> tuple[float, float]:
    """Return 10 to the power `exponent`, rounded, and its rounding error."""
    top, bottom = 10 ** max(exponent, 0), 10 ** max(-exponent, 0)
    rounded_top, rounded_bottom = (top / bottom).as_integer_ratio()
    return top / bottom, (top * rounded_bottom - rounded_top * bottom) / (bottom * rounded_bottom)


_POWERS = np.array([_split_power(e) for e in range(-_MAX_EXPONENT, _MAX_EXPONENT + 1)])


def parse_numbers(text: str) -> Reals:
    """Parse the white-space-separated tokens of `text`; raise ValueError if one is no number."""
    return np.concatenate(list(map(_parse_block, _iter_blocks(text))))


def _iter_blocks(text: str) -> Iterator[str]:
    """Split `text` between tokens, into parts whose copies stay in the processor's cache."""
    start = 0
    while space := _SEPARATOR.search(text, start + _BLOCK_SIZE):
        yield text[start : space.end()]
        start = space.end()
    yield text[start:]


def _parse_block(text: str) -> Reals:
    chars = _encode_with_sentinels(text)
    values, deferred = np.empty(_count_tokens(chars)), np.empty_like(chars)
    deferred_size = _parse_tokens(chars, values, deferred, _POWERS)
    if deferred_text := deferred[:deferred_size].tobytes():
        if b"\0" in deferred_text:  # NumPy would stop parsing there
            raise ValueError("a token contains a NUL character")
        values[np.isnan(values)] = np.fromstring(deferred_text, sep=" ")
    return values


def find_token_offsets(text: str) -> Array:
    """Return the byte offset of each token of `text`."""
    chars = _encode_with_sentinels(text)
    is_token = (chars != _SPACE) & ((chars < _TAB) | (chars > _RETURN))
    return np.flatnonzero(is_token[1:] > is_token[:-1])


def _encode_with_sentinels(text: str) -> Array:
    """Return the bytes of `text` between two spaces, which end every scan of a token."""
    return np.frombuffer(f" {text} ".encode(), np.uint8)


@of.kernel
def _count_tokens(chars: Array) -> int:
    count = 0
    for offset in range(len(chars) - 1):
        count += _is_space(chars[offset]) > _is_space(chars[offset + 1])
    return count


@of.kernel
def _parse_tokens(chars: Array, values: Reals, deferred: Array, powers: Reals) -> int:
    """Fill `values`, with NaN for each token that is copied to `deferred`; return its size."""
    offset = deferred_size = 0
    for k in range(len(values)):
        while _is_space(chars[offset]):
            offset += 1
        values[k], stop = _parse_decimal(chars, offset, powers)
        if values[k] == values[k] and _is_space(chars[stop]):
            offset = stop
            continue
        values[k] = np.nan
        while not _is_space(chars[offset]):
            deferred[deferred_size] = chars[offset]
            offset, deferred_size = offset + 1, deferred_size + 1
        deferred[deferred_size] = _SPACE
        deferred_size += 1
    return deferred_size


@of.kernel
def _is_space(char: int) -> bool:
    return (char == _SPACE) | ((char >= _TAB) & (char <= _RETURN))


@of.kernel
def _parse_decimal(chars: Array, start: int, powers: Reals) -> tuple[float, int]:
    """Return the number at `start`, or NaN if it is left to NumPy, and its end offset."""
    sign = -1.0 if chars[start] == _MINUS else 1.0
    offset = start + (chars[start] == _MINUS)
    # The digits are `head * scale + tail`.
    head, scale, tail, digit_count, point = 0, 1.0, 0.0, 0, -1
    while True:
        if _ZERO <= chars[offset] <= _NINE:
            digit, digit_count = int(chars[offset]) - _ZERO, digit_count + 1
            if head < _MAX_EXTENSIBLE:
                head = 10 * head + digit
            else:
                scale, tail = 10 * scale, 10 * tail + digit
        elif chars[offset] == _POINT and point < 0:
            point = digit_count
        else:
            break
        offset += 1
    exponent = point - digit_count if point >= 0 else 0
    if chars[offset] == _UPPER_E or chars[offset] == _LOWER_E:
        exponent_sign, shift = chars[offset + 1], 0
        start = offset = offset + 1 + ((exponent_sign == _MINUS) | (exponent_sign == _PLUS))
        while _ZERO <= chars[offset] <= _NINE and shift <= _MAX_EXPONENT:
            shift, offset = 10 * shift + (int(chars[offset]) - _ZERO), offset + 1
        digit_count = min(digit_count, offset - start)
        exponent += -shift if exponent_sign == _MINUS else shift
    if digit_count == 0 or scale > EXACT_INTEGER_LIMIT or abs(exponent) > _MAX_EXPONENT:
        return np.nan, offset
    if scale == 1 and abs(exponent) <= _MAX_EXACT_EXPONENT:
        power = powers[_MAX_EXPONENT + abs(exponent), 0]
        return sign * (head / power if exponent < 0 else head * power), offset
    high, low = two_product(float(head), scale)
    high, error = two_sum(high, tail)
    power, power_error = powers[_MAX_EXPONENT + exponent, 0], powers[_MAX_EXPONENT + exponent, 1]
    product, product_error = two_product(high, power)
    value, error = two_sum(product, product_error + high * power_error + (low + error) * power)
    return sign * value if value + error * (1 + SAFETY_MARGIN) == value else np.nan, offset
