"""What a person waits for when no kernel has been compiled yet."""

import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from comparison.engines import Corsac, Measurement, Start, execute, expect
from comparison.jobs import OWN_PROGRAMS, Job
from comparison.report import ABSENT, Figure, Report, cell, ratio
from comparison.startup import generate

TEN_RULES = OWN_PROGRAMS / "startup" / "ten_rules.logic"


def cold(report: Report, corsac: Corsac, jobs: list[Job], device: str) -> None:
    table = ColdTable(report, f"Cold starts on the {device.upper()}", "Program")
    for job in jobs:
        table.row(str(job), partial(corsac.measure, job, device), partial(corsac.measure_cold, job, device))


def small_jobs(report: Report, corsac: Corsac, device: str, seed: int) -> None:
    caption = (
        f"Each figure is the median of {corsac.repeat} processes, each with an empty cache of kernels and "
        "`--compile background`. It stands only where they all print what `--device cpu` does. The long "
        "program is generated, and has joins, selections, negation, recursion and aggregates."
    )
    figures = ["Process (ms)", "Start-up (ms)", "Evaluate (ms)", "Plan (ms)", "Compile wait (ms)"]
    report.table("Small jobs", caption, ["Program", "`--device`", "Ran on"], figures)

    def starts(arguments: list[str | Path], asked: str) -> list[Start]:
        expected = execute(corsac.command(arguments, "cpu"), corsac.timeout)
        runs = [corsac.cold(arguments, asked) for _ in range(corsac.repeat)]
        for output, _ in runs:
            expect(output, expected)
        return [start for _, start in runs]

    def row(label: str, arguments: list[str | Path], asked: str) -> None:
        runs = report.attempt(f"Corsac, {label}, --device {asked}", starts, arguments, asked)
        if isinstance(runs, str):
            report.row(label, f"`{asked}`", ABSENT, runs, *[ABSENT] * (len(figures) - 1))
            return
        times = [(run.process_ms, run.startup_ms, run.ms, run.plan_ms, run.compile_wait_ms) for run in runs]
        medians = (cell(statistics.median(column), 1) for column in zip(*times, strict=True))
        report.row(label, f"`{asked}`", ", ".join(sorted({run.device for run in runs})), *medians)

    with tempfile.TemporaryDirectory() as folder:
        program = generate.write(Path(folder), seed)
        label = f"{generate.STRATA * generate.RULES:,} rules in {generate.STRATA} strata"
        for asked in ["gpu", "auto"] if device == "gpu" else ["auto"]:
            row(label, [program, "-F", folder], asked)
    row("Ten rules", [TEN_RULES], "auto")


class ColdTable:
    """The first evaluation from an empty cache, beside the warm one."""

    def __init__(self, report: Report, title: str, label: str) -> None:
        self.report = report
        caption = (
            "The compile wait, the first `evaluate` and the whole process are those of one run with an empty "
            "cache of kernels and `--compile background`. The warm time is from another process."
        )
        figures = ["Compile wait (ms)", "First (ms)", "Warm (ms)", "First / warm", "First - warm (ms)"]
        report.table(title, caption, [label], [*figures, "Process (ms)"])

    def row(self, label: str, run_warm: Callable[[], Measurement], run_cold: Callable[[], Start]) -> None:
        # The warm run is first so that the cold one finds its input files in the page cache.
        measured = self.report.attempt(f"Corsac, {label}, warm", run_warm)
        start = self.report.attempt(f"Corsac, {label}, cold", run_cold)
        warm = measured if isinstance(measured, str) else measured.ms
        wait, first, process = (
            (ABSENT, start, ABSENT)
            if isinstance(start, str)
            else (start.compile_wait_ms, start.ms, start.process_ms)
        )
        extra: Figure = ABSENT if isinstance(first, str) or isinstance(warm, str) else first - warm
        times = cell(first, 2), cell(warm, 2), ratio(first, warm), cell(extra, 2)
        self.report.row(label, cell(wait, 1), *times, cell(process, 0))
