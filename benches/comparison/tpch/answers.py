"""Compares what Corsac prints with DuckDB's rows."""

import math
from decimal import Decimal

from comparison.engines import WrongAnswerError

Row = tuple[object, ...]

TOLERANCE = 1e-12
"""The relative error allowed in a quotient, which DuckDB computes as a float. All else must be equal."""


def text(value: object) -> str:
    """A value as `--print` writes it. TPC-H's strings need no escapes."""
    return f"{value.normalize():f}" if isinstance(value, Decimal) else str(value)


def check(printed: str, expected: list[Row]) -> None:
    lines = printed.splitlines()
    for line, row in zip(lines, expected, strict=False):
        cells = line.split("\t")
        if len(cells) != len(row) or not all(map(agrees, cells, row)):
            raise WrongAnswerError(f"got {cells}, expected {list(map(text, row))}")
    if len(lines) != len(expected):
        raise WrongAnswerError(f"got {len(lines)} rows, expected {len(expected)}")


def agrees(cell: str, value: object) -> bool:
    if not isinstance(value, float):
        return cell == text(value)
    try:
        return math.isclose(float(cell), value, rel_tol=TOLERANCE)
    except ValueError:
        return False
