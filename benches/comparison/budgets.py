"""Runs whose data does not fit the device's memory."""

import random
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from comparison.engines import Corsac, Measurement, RunError
from comparison.jobs import OWN_PROGRAMS, Job
from comparison.report import Report, cell, mebibytes

FIGURES = ["Evaluate (ms)", "Peak (MiB)", "To the host (MiB)", "To the device (MiB)"]


class BudgetTable:
    """Each run as it is, and then within a budget."""

    def __init__(self, report: Report, title: str, budget: int | None) -> None:
        self.report = report
        self.budget = budget
        caption = "Unless one is given, the budget is a quarter of the peak without one."
        figures = ["Without (ms)", "Peak without (MiB)", "Budget (MiB)", *FIGURES]
        report.table(title, caption, ["Program"], figures)

    def row(self, label: str, measure: Callable[..., Measurement]) -> None:
        """`measure` takes flags, and checks the answer."""

        def both() -> list[str]:
            free = measure()
            budget = self.budget or free.peak_bytes // 4
            bound = measure("--device-memory", str(budget))
            if bound.peak_bytes > budget:
                raise RunError(f"it took {bound.peak_bytes} of {budget} bytes")
            return [cell(free.ms, 1), mebibytes(free.peak_bytes), mebibytes(budget), *cells(bound)]

        found = self.report.attempt(label, both)
        self.report.row(label, *([found] if isinstance(found, str) else found))


def cells(run: Measurement) -> list[str]:
    return [cell(run.ms, 1), *map(mebibytes, [run.peak_bytes, run.bytes_to_host, run.bytes_to_device])]


def table(report: Report, corsac: Corsac, jobs: Sequence[Job], device: str, budget: int | None) -> None:
    rows = BudgetTable(report, "Within a budget", budget)
    for job in jobs:
        rows.row(str(job), partial(corsac.measure, job, device))


def closures(
    report: Report, corsac: Corsac, sizes: Sequence[int], device: str, budget: int | None, seed: int
) -> None:
    caption = "Each node is on one ring, and has one more edge to a random node. So every pair is joined."
    report.table("Large closures", caption, [], ["Nodes", "Pairs", *FIGURES])
    flags = [] if budget is None else ["--device-memory", str(budget)]
    for nodes in sizes:
        draw = random.Random(seed).randrange
        with tempfile.TemporaryDirectory() as folder:
            edges = Path(folder, "ring.tsv")
            edges.write_text("".join(f"{x}\t{(x + 1) % nodes}\n{x}\t{draw(nodes)}\n" for x in range(nodes)))
            job = Job(OWN_PROGRAMS / "budgets" / "closure.logic", edges, {"path": nodes**2})
            run = report.attempt(f"{nodes} nodes", corsac.measure, job, device, *flags)
        report.row(cell(nodes, 0), cell(nodes**2, 0), *([run] if isinstance(run, str) else cells(run)))
