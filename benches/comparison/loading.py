"""The time and memory that loading a CSV file takes, beside DuckDB's."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb

from comparison.engines import Corsac, RunError, expect
from comparison.files import locked, whole
from comparison.report import Figure, Report, cell, mebibytes, ratio


@dataclass(frozen=True)
class Shape:
    """A kind of file. No two of its rows are equal."""

    name: str
    declaration: str
    select: str
    """The SQL for row number `i`."""
    row_bytes: int


SHAPES = [
    Shape(
        "orders",
        "t(id, customer, price, day, state, note) -> "
        "int(id), int(customer), decimal(price), datetime(day), string(state), string(note).",
        "i as id, hash(i, 1) % 1000000 as customer, (hash(i, 2) % 10000000 / 100)::decimal(9, 2) as price, "
        "date '1992-01-01' + (hash(i, 3) % 2500)::int as day, "
        "['open', 'paid', 'sent'][1 + (hash(i, 4) % 3)::int] as state, "
        "md5(i::text) || if(i % 8 = 0, ', \"urgent\"', '') as note",
        75,
    ),
    Shape(
        "edges",
        "t(x, y) -> int(x), int(y).",
        "hash(i) % 10000000 as x, i * 7919 % 99999989 as y",
        17,
    ),
]

DUCKDB = """
import sys, time, duckdb
connection = duckdb.connect(config={"threads": sys.argv[2]})
connection.execute("set enable_progress_bar = false")
start = time.perf_counter()
(rows,) = connection.execute("create table t as from read_csv(?)", [sys.argv[1]]).fetchone()
print(rows, (time.perf_counter() - start) * 1000)
"""


@dataclass(frozen=True)
class Load:
    ms: Figure
    resident_bytes: Figure


def table(report: Report, corsac: Corsac, sizes: list[int], device: str, cache: Path) -> None:
    report.table(
        "Loading CSV",
        f"Corsac's `load`, which sorts the rows and drops repeats, and DuckDB {duckdb.__version__}'s "
        "`create table as from read_csv`. Memory is the most that the process had resident.",
        ["File"],
        ["MB", "Rows", "Corsac (ms)", "DuckDB (ms)", "Ratio", "Corsac (MiB)", "DuckDB (MiB)"],
    )
    for shape in SHAPES:
        for size in sizes:
            rows = max(size // shape.row_bytes, 1)
            file = generate(shape, rows, cache / "csv")
            ours = median(
                [report.attempt(file.name, load, corsac, shape, file, rows, device) for _ in range(3)]
            )
            theirs = median([report.attempt(file.name, peer, corsac.threads, file, rows) for _ in range(3)])
            times = [cell(ours.ms, 0), cell(theirs.ms, 0), ratio(ours.ms, theirs.ms)]
            memory = [mebibytes(ours.resident_bytes), mebibytes(theirs.resident_bytes)]
            report.row(shape.name, cell(file.stat().st_size / 1e6, 0), cell(rows, 0), *times, *memory)


def median(runs: list[tuple[float, int] | str]) -> Load:
    if failure := next((run for run in runs if isinstance(run, str)), None):
        return Load(failure, failure)
    return Load(*statistics.median_low(run for run in runs if not isinstance(run, str)))


def generate(shape: Shape, rows: int, folder: Path) -> Path:
    file = folder / f"{shape.name}-{rows}.csv"
    with locked(folder):
        if not file.exists():
            with whole(file) as draft, duckdb.connect() as connection:
                connection.execute("set enable_progress_bar = false")
                connection.sql(f"select {shape.select} from range({rows}) numbers(i)").write_csv(str(draft))
    return file


def load(corsac: Corsac, shape: Shape, file: Path, rows: int, device: str) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder:
        program, stats = Path(folder, "t.logic"), Path(folder, "stats.json")
        program.write_text(shape.declaration)
        output, resident = watch(
            corsac.command([program, "--input", f"t={file}", "--count", "t", "--stats", stats], device)
        )
        expect(output, f"t\t{rows}\n")
        return json.loads(stats.read_text())["ms"]["load"], resident


def peer(threads: int, file: Path, rows: int) -> tuple[float, int]:
    output, resident = watch([sys.executable, "-c", DUCKDB, file, str(threads)])
    found, ms = output.split()
    expect(int(found), rows)
    return float(ms), resident


def watch(command: list[str | Path]) -> tuple[str, int]:
    """The standard output of a command that succeeds, and the most bytes that it had resident."""
    with tempfile.TemporaryFile("w+") as output, subprocess.Popen(command, stdout=output) as process:
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RunError(f"status {os.waitstatus_to_exitcode(status)}")
        output.seek(0)
        return output.read(), usage.ru_maxrss * 1024
