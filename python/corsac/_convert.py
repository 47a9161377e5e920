"""The conversions for which the native module would only call back into Python, step by step.

It imports neither NumPy nor pandas: their values can only come from a caller that has done so.
"""

import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from ._errors import DataError

_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_DECIMAL_DIGITS = 18


def to_micros(value: date) -> int:
    """The microseconds since 1970 began. A date stands for its midnight, and a naive time is in UTC."""
    if not isinstance(value, datetime):
        value = datetime(value.year, value.month, value.day)
    # Only pandas's NaT differs from itself.
    if value != value:
        raise DataError("a value cannot be NaT")
    if getattr(value, "nanosecond", 0):
        raise DataError(f"{value} is finer than a microsecond")
    return (value - (_EPOCH if value.utcoffset() is None else _UTC_EPOCH)) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def to_mantissa(value: Decimal) -> tuple[int, int]:
    """The digits as an integer, and how many follow the point. Decimal arithmetic would round them."""
    negative, digits, exponent = value.as_tuple()
    if isinstance(exponent, int):
        significant = "".join(map(str, digits)).rstrip("0")
        if not significant:
            return 0, 0
        exponent += len(digits) - len(significant)
        if -_DECIMAL_DIGITS <= exponent <= _DECIMAL_DIGITS - len(significant):
            mantissa = int(significant) * 10 ** max(exponent, 0)
            return -mantissa if negative else mantissa, max(-exponent, 0)
    raise DataError(f"{value} is not a decimal with up to {_DECIMAL_DIGITS} digits on each side of the point")


def from_numpy(value: object) -> object:
    """The built-in value that a NumPy scalar stands for. Anything else is returned as it is."""
    numpy = sys.modules.get("numpy")
    if numpy is None:
        return value
    if isinstance(value, numpy.datetime64):
        rounded = value.astype("datetime64[us]")
        if rounded.astype(value.dtype) != value or not isinstance(rounded.item(), datetime):
            raise DataError(f"{value} is not a whole microsecond in the years 1 to 9999")
        return rounded.item()
    # A timedelta64 is a NumPy integer, but means nothing without its unit.
    if isinstance(value, numpy.generic) and not isinstance(value, numpy.timedelta64):
        return value.item()
    return value


def without_index(table: object) -> object:
    """pandas would export any index other than a range as more columns, or fail to."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(table, pandas.DataFrame):
        return table.reset_index(drop=True)
    return table
