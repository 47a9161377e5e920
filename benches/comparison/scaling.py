"""How the time of a whole process grows with the size of the program text."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from comparison.engines import Corsac, expect
from comparison.report import Report, cell, ratio


@dataclass(frozen=True)
class Shape:
    name: str
    size: int
    program: Callable[[int], str]
    """The program of a size. It defines `r`."""
    rows: Callable[[int], int]


def each(size: int, clause: Callable[[int], str], between: str = "\n") -> str:
    return between.join(map(clause, range(size)))


def chain(size: int) -> str:
    links = each(size, lambda i: f"p{i + 1}(x) <- p{i}(x). ")
    return f"p0(1). p0(2).\n{links}\nr(x) <- p{size}(x)."


def unions(size: int) -> str:
    links = each(size // 2, lambda i: f"p{i + 1}(x) <- p{i}(x), x > 0. p{i + 1}(y) <- p{i}(x), e(x, y).")
    return f"p0(1). e(1, 2). e(2, 3).\n{links}\nr(x) <- p{size // 2}(x)."


def wide(size: int) -> str:
    variables = each(size, lambda i: f"x{i}", ", ")
    rotated = each(size, lambda i: f"x{(i + 1) % size}", ", ")
    return f"r({each(size, str, ', ')}).\nr({rotated}) <- r({variables})."


SHAPES = [
    Shape("Facts of two ints", 500_000, lambda n: each(n, lambda i: f"r({i}, {i * 7 % 1000})."), int),
    Shape("Facts of a string", 500_000, lambda n: each(n, lambda i: f'r("name {i}").'), int),
    Shape("Rules in a chain", 10_000, chain, lambda _: 2),
    Shape("Rules in a chain of unions", 10_000, unions, lambda _: 3),
    Shape(
        "Rules for one predicate",
        10_000,
        lambda n: "e(0). e(1).\n" + each(n, lambda i: f"r(x + {2 * i}) <- e(x)."),
        lambda n: 2 * n,
    ),
    Shape(
        "Constraints",
        10_000,
        lambda n: "r(0). r(1).\n" + each(n, lambda i: f"r(x) -> x < {i + 2}."),
        lambda _: 2,
    ),
    Shape("Rules in a ring", 10_000, lambda n: chain(n) + f"\np0(x) <- p{n}(x).", lambda _: 2),
    Shape(
        "Disjunctions in a body",
        40,
        lambda n: (
            "a(1). a(2). b(2). b(3).\nr(x) <- "
            + each(n, lambda i: f"(a(x) ; b(x), x != {i + 4})", ", ")
            + "."
        ),
        lambda _: 3,
    ),
    Shape("Columns", 200, wide, int),
]


def table(report: Report, corsac: Corsac, device: str) -> None:
    report.table(
        "Large programs",
        "Whole processes from an empty cache, at a quarter, a half and all of each size.",
        ["Program"],
        ["Size", "Quarter (ms)", "Half (ms)", "Whole (ms)", "Whole / quarter"],
    )
    for shape in SHAPES:
        times = [
            report.attempt(shape.name, run, corsac, shape, shape.size // part, device) for part in (4, 2, 1)
        ]
        cells = [cell(time, 0) for time in times]
        report.row(shape.name, cell(shape.size, 0), *cells, ratio(times[2], times[0]))


def run(corsac: Corsac, shape: Shape, size: int, device: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "large.logic")
        program.write_text(shape.program(size))
        output, start = corsac.cold([program, "--count", "r"], device)
    expect(output, f"r\t{shape.rows(size)}\n")
    return start.process_ms
