"""The maximum input sizes. Larger input is rejected before its memory is allocated."""

from decimal import Decimal

from .errors import LimitError


class _Limit(int):
    """An integer with an identity of its own, by which `check_limit` finds its name."""


#: The number of variables in a model.
VARIABLES: int = _Limit(2**30)
#: The number of factors in a batch.
FACTORS: int = _Limit(2**30)
#: The number of labels of a variable.
LABELS: int = _Limit(2**24)
#: The number of variables times the largest label count.
UNARY_ENTRIES: int = _Limit(2**31)
#: The number of entries in the tables of a batch.
TABLE_ENTRIES: int = _Limit(3 * 2**27)
#: The number of entries in any other input array.
ARRAY_ENTRIES: int = _Limit(2**32)
#: The number of axes of a table in a file.
TABLE_ORDER: int = _Limit(30)
#: The number of terms in an expanded, encoded or reduced polynomial.
POLYNOMIAL_TERMS: int = _Limit(2**27)
#: The number of simpler factors that encode a batch, for a solver that does not take its type.
ENCODED_FACTORS: int = _Limit(2**24)
#: The size of a model file after decompression.
FILE_BYTES: int = _Limit(2**31)
#: The size of a config file.
CONFIG_BYTES: int = _Limit(2**20)
#: The nesting depth of a config.
CONFIG_DEPTH: int = _Limit(32)
#: The absolute value of a finite cost.
COST = 1e290


def check_limit(amount: float, limit: float, what: str, advice: str = "") -> None:
    """Reject an amount that exceeds a limit.

    Parameters
    ----------
    amount : float
        The requested amount.
    limit : float
        The largest allowed amount. If it is a constant of this module, the message names it.
    what : str
        The name of the quantity, such as ``"table entries"``.
    advice : str
        A sentence to append to the message.

    Raises
    ------
    LimitError
        If ``amount > limit``.
    """
    if amount > limit:
        names = [
            f" (oriframe.limits.{name})" for name, value in globals().items() if value is limit
        ]
        raise LimitError(
            f"{what} = {_format_amount(amount)} exceeds the limit {_format_amount(limit)}"
            f"{''.join(names)}. {advice}".strip()
        )


def _format_amount(amount: float) -> str:
    """Format a count in full if it is short. Decimal formats integers that overflow a float."""
    if amount < 1e15 and amount % 1 == 0:
        return str(int(amount))
    return f"{Decimal(amount if isinstance(amount, int) else float(amount)):.4g}"
