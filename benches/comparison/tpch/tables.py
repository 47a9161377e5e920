"""What each TPC-H table measures."""

import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from functools import partial

from comparison.budgets import BudgetTable
from comparison.fusion.tables import FusionTable
from comparison.report import ABSENT, Figure, Report, cell, mebibytes
from comparison.startup.tables import ColdTable
from comparison.tpch.parameters import Draws
from comparison.tpch.peer import DuckDB
from comparison.tpch.queries import NUMBERS, Query
from comparison.tpch.runs import Runs

BYTES_PER_MS = 3e9
"""An H100's memory bandwidth, 3 TB/s."""


def check(report: Report, runs: Runs, numbers: Sequence[int], seeds: Sequence[int], jobs: int) -> None:
    """Compares answers, several at a time. The seed 0 stands for the validation parameters."""
    duckdb = DuckDB(runs.data, runs.corsac.threads, in_memory=False)
    draws = Draws(duckdb) if any(seeds) else None
    caption = f"A number of rows stands only where they all agree with DuckDB {duckdb.version}'s."
    headings = [f"Seed {seed}" if seed else "Validation" for seed in seeds]
    report.table(title("answers", runs, duckdb), caption, ["Query"], headings)

    def rows(query: Query) -> int:
        expected = duckdb.answer(query)
        runs.once(query, expected)
        return len(expected)

    def attempt(number: int, seed: int) -> Figure:
        query = draws.query(number, seed) if draws and seed else Query.read(number)
        return report.attempt(f"{query} with {' '.join(query.facts())}", rows, query)

    pool = ThreadPoolExecutor(jobs)
    try:
        pending = [[pool.submit(attempt, number, seed) for seed in seeds] for number in numbers]
        for number, outcomes in zip(numbers, pending, strict=True):
            report.row(f"Q{number}", *(cell(outcome.result(), 0) for outcome in outcomes))
    finally:
        pool.shutdown(cancel_futures=True)


def warm(report: Report, runs: Runs, numbers: Sequence[int]) -> None:
    duckdb = DuckDB(runs.data, runs.corsac.threads, in_memory=True)
    caption = (
        f"DuckDB {duckdb.version} has its tables in memory and {runs.corsac.threads} threads, and is timed "
        "as often as Corsac. The floor is the time to read the query's columns, as the device stores them, "
        "once at 3 TB/s. Corsac's time includes planning and leaves out loading. A process is one run from "
        "Parquet files to the printed answer."
    )
    figures = ["Corsac (ms)", "DuckDB (ms)", "Speed-up", "Floor (ms)", "Plan (ms)", "Load (ms)"]
    figures += ["Process (ms)", "DuckDB process (ms)", "Peak (MiB)"]
    report.table(title("warm times", runs, duckdb), caption, ["Query"], figures)

    def row(label: str, times: Sequence[Figure], peak: Figure) -> None:
        ours, theirs, floor, plan, *long = times
        parts = cell(floor, 3), cell(plan, 2), *(cell(ms, 0) for ms in long), mebibytes(peak)
        report.row(label, cell(ours, 2), cell(theirs, 1), speed_up(ours, theirs), *parts)

    rows: list[list[Figure]] = []
    for query in map(Query.read, numbers):
        expected = duckdb.answer(query)
        theirs = duckdb.milliseconds(query, runs.corsac.repeat - 1)
        ours = report.attempt(f"Corsac, {query}", runs.warm, query, expected)
        peer = report.attempt(f"DuckDB, {query}", duckdb.process_milliseconds, query, runs.corsac.timeout)
        if isinstance(ours, str):
            rows.append([ours, theirs, ABSENT, ABSENT, ABSENT, ABSENT, peer])
        else:
            floor = ours.input_bytes / BYTES_PER_MS
            rows.append([ours.ms, theirs, floor, ours.plan_ms, ours.load_ms, ours.process_ms, peer])
        row(str(query), rows[-1], ABSENT if isinstance(ours, str) else ours.peak_bytes)
    done = complete(rows)
    row(sum_label(done, rows), [sum(times[at] for times in done) for at in range(7)], "")

    if len(done) == len(NUMBERS):
        evaluate, in_memory, _, _, load, _, _ = zip(*done, strict=True)
        loaded = [a + b for a, b in zip(evaluate, load, strict=True)]
        report.paragraph(
            f"\nThe power metric is {power(duckdb.scale, evaluate):,.0f} QphH, or "
            f"{power(duckdb.scale, loaded):,.0f} with each query's load from Parquet to the device. DuckDB's "
            f"is {power(duckdb.scale, in_memory):,.0f} without loading. The refresh functions are left out."
        )


def cold(report: Report, runs: Runs, numbers: Sequence[int]) -> None:
    duckdb = DuckDB(runs.data, runs.corsac.threads, in_memory=False)
    table = ColdTable(report, title("cold starts", runs, duckdb), "Query")
    for query in map(Query.read, numbers):
        expected = duckdb.answer(query)
        table.row(str(query), partial(runs.warm, query, expected), partial(runs.cold, query, expected))


def fusion(report: Report, runs: Runs, numbers: Sequence[int]) -> None:
    duckdb = DuckDB(runs.data, runs.corsac.threads, in_memory=False)
    caption = f"A time stands only where the answer agrees with DuckDB {duckdb.version}'s."
    table = FusionTable(report, title("fusion", runs, duckdb), "Query", caption, [])
    for query in map(Query.read, numbers):
        _, cells = table.compare(str(query), partial(runs.warm, query, duckdb.answer(query)))
        report.row(*cells)
    table.finish()


def budgets(report: Report, runs: Runs, numbers: Sequence[int], budget: int | None) -> None:
    duckdb = DuckDB(runs.data, runs.corsac.threads, in_memory=False)
    table = BudgetTable(report, title("within a budget", runs, duckdb), budget)
    for query in map(Query.read, numbers):
        table.row(str(query), partial(runs.warm, query, duckdb.answer(query)))


def large(report: Report, runs: Runs, numbers: Sequence[int]) -> None:
    """For tables too large for DuckDB to keep in memory beside Corsac, so it only gives the answers."""
    duckdb = DuckDB(runs.data, runs.corsac.threads, in_memory=False)
    caption = f"A time stands only where the answer agrees with DuckDB {duckdb.version}'s."
    figures = ["Evaluate (ms)", "Load (s)", "Input (MiB)", "Peak (MiB)"]
    report.table(title("times", runs, duckdb), caption, ["Query"], figures)
    done = []
    for query in map(Query.read, numbers):
        run = report.attempt(str(query), runs.warm, query, duckdb.answer(query))
        if isinstance(run, str):
            report.row(str(query), run)
        else:
            done.append(run)
            sizes = map(mebibytes, [run.input_bytes, run.peak_bytes])
            report.row(str(query), cell(run.ms, 1), cell(run.load_ms / 1000, 1), *sizes)
    sums = cell(sum(run.ms for run in done), 1), cell(sum(run.load_ms for run in done) / 1000, 1)
    report.row(sum_label(done, numbers), *sums, "", "")


def title(subject: str, runs: Runs, duckdb: DuckDB) -> str:
    return f"TPC-H {subject} at SF{duckdb.scale:f} on the {runs.device.upper()}"


def speed_up(ours: Figure, theirs: Figure) -> str:
    return ABSENT if isinstance(ours, str) or isinstance(theirs, str) or not ours else cell(theirs / ours, 2)


def complete(rows: list[list[Figure]]) -> list[list[float]]:
    """The rows that have all their figures, so that every column is summed over the same queries."""
    numbers = [[figure for figure in row if not isinstance(figure, str)] for row in rows]
    return [kept for kept, row in zip(numbers, rows, strict=True) if len(kept) == len(row)]


def sum_label(done: Sequence[object], rows: Sequence[object]) -> str:
    return "Sum" if len(done) == len(rows) else f"Sum of {len(done)} of {len(rows)}"


def power(scale: Decimal, milliseconds: Sequence[float]) -> float:
    """Queries an hour at the geometric mean time, multiplied by the scale factor."""
    return 3600 * float(scale) / (statistics.geometric_mean(milliseconds) / 1000)
