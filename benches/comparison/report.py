"""Markdown, printed a row at a time so that a run that is cut short keeps what it measured."""

import statistics
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from comparison.engines import RunError, WrongAnswerError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Report:
    def __init__(self) -> None:
        self.faults = 0

    def paragraph(self, text: str) -> None:
        print(text, flush=True)

    def table(self, title: str, caption: str, labels: list[str], figures: list[str]) -> None:
        """Starts a table whose columns are labels, on the left, and then figures."""
        self.paragraph(f"\n### {title}\n\n{caption}\n")
        self.row(*labels, *figures)
        print("|" + "---|" * len(labels) + "--:|" * len(figures), flush=True)

    def row(self, *cells: str) -> None:
        print("| " + " | ".join(cells) + " |", flush=True)

    def attempt(
        self, name: str, run: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result | str:
        """What a run returns or, if it fails, the words for its cell. The reason goes to standard error."""
        try:
            return run(*args, **kwargs)
        except RunError as error:
            self.faults += 1
            print(f"{name}: {error}", file=sys.stderr, flush=True)
            return "**wrong**" if isinstance(error, WrongAnswerError) else "**failed**"


Figure = float | str
"""A number, or the words that stand for one that is missing."""

ABSENT = "-"


def cell(figure: Figure, decimals: int) -> str:
    return figure if isinstance(figure, str) else f"{figure:,.{decimals}f}"


def mebibytes(size: Figure) -> str:
    return size if isinstance(size, str) else cell(size / 2**20, 0)


def ratio(numerator: Figure, denominator: Figure) -> str:
    if isinstance(numerator, str) or isinstance(denominator, str):
        return ABSENT
    return cell(numerator / denominator, 2)


class Ratios:
    """A column of ratios, with its mean, which is geometric by default."""

    def __init__(self) -> None:
        self.known: list[float] = []
        self.rows = 0

    def add(self, numerator: Figure, denominator: Figure) -> str:
        self.rows += 1
        if not isinstance(numerator, str) and not isinstance(denominator, str):
            self.known.append(numerator / denominator)
        return ratio(numerator, denominator)

    def mean(self, average: Callable[[list[float]], float] = statistics.geometric_mean) -> str:
        if not self.known:
            return ABSENT
        partial = f" ({len(self.known)} of {self.rows})" if len(self.known) < self.rows else ""
        return f"**{average(self.known):.2f}**{partial}"
