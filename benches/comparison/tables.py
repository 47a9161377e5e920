"""What each table measures, and against what."""

import dataclasses
import tempfile
from collections.abc import Iterable
from pathlib import Path

from comparison import graphs, shuffle
from comparison.engines import Ascent, Baseline, Corsac
from comparison.jobs import Job
from comparison.report import ABSENT, Figure, Ratios, Report, cell, mebibytes, ratio

INDEX_MS = 1.0
"""Added to the baseline's time, since it is given its index and Corsac builds its own."""

TUPLE_BYTES = 8

METHODS = {"tc": ["bits", "local"], "sg": ["bits", "bits2"]}
"""The baseline's methods that are the fastest on some graph."""


def answers(report: Report, corsac: Corsac, jobs: Iterable[Job], device: str, title: str) -> None:
    caption = (
        "A time stands only where every answer of that program on that input is right. The input is the "
        "columns that the program reads, as the device stores them."
    )
    figures = ["Evaluate (ms)", "Input (MiB)", "Peak (MiB)", "Peak / input"]
    report.table(f"{title} on the {device.upper()}", caption, ["Program", "Input", "Answer"], figures)
    for job in jobs:
        expected = {predicate: f"{rows:,} rows" for predicate, rows in job.rows.items()} | job.values
        answer = "; ".join(f"`{predicate}` {value}" for predicate, value in expected.items())
        run = report.attempt(f"Corsac, {job}", corsac.measure, job, device)
        if isinstance(run, str):
            cells = run, ABSENT, ABSENT, ABSENT
        else:
            growth = cell(run.peak_bytes / run.input_bytes, 1) if run.input_bytes else ABSENT
            cells = cell(run.ms, 1), mebibytes(run.input_bytes), mebibytes(run.peak_bytes), growth
        report.row(job.program.stem, job.input_name, answer, *cells)


def gpu(report: Report, corsac: Corsac, baseline: Baseline | None, jobs: list[Job], title: str) -> None:
    methods = METHODS[jobs[0].program.stem]
    caption = (
        f"The baseline is the faster of its methods {' and '.join(f'`{method}`' for method in methods)}. "
        "Its set is counted as an n by n bit matrix."
    )
    table = BaselineTable(report, baseline, methods, title, caption)
    for job in jobs:
        matrix_bytes = graphs.count_nodes(job.input) ** 2 // 8
        table.row(job, measure(report, corsac, job, "gpu"), matrix_bytes)
    table.finish()


def scattered(report: Report, corsac: Corsac, baseline: Baseline | None, jobs: list[Job], seed: int) -> None:
    caption = (
        "Corsac has node ids scattered over all 64 bits, and `--disable bit-sets`. The baseline has the "
        "original ids and a hash set, counted as the fewest 8-byte slots, a power of two, that leave it at "
        "most half full."
    )
    table = BaselineTable(report, baseline, ["hash"], "Transitive closure on scattered ids", caption)
    for job in jobs:
        with tempfile.TemporaryDirectory() as folder:
            copy = dataclasses.replace(job, input=Path(folder, job.input.name))
            graphs.write_scattered(job.input, copy.input, seed)
            measured = measure(report, corsac, copy, "gpu", "--disable", "bit-sets")
        slots = 1 << (2 * job.tuples - 1).bit_length()
        table.row(job, measured, slots * 8)
    table.finish()


def shuffles(report: Report, corsac: Corsac, jobs: list[Job], device: str, orders: int, seed: int) -> None:
    caption = (
        f"Each program runs as written, and with the atoms of every body in up to {orders} other orders. "
        "The last column covers them all."
    )
    figures = ["As written (ms)", "Each shuffle / as written", "Slowest / fastest"]
    report.table(f"Shuffled atoms on the {device.upper()}", caption, ["Program", "Input"], figures)
    for job in jobs:
        written, _ = measure(report, corsac, job, device)
        if isinstance(written, str):
            report.row(job.program.stem, job.input_name, written, ABSENT, ABSENT)
            continue
        times = []
        with tempfile.TemporaryDirectory() as folder:
            for number, text in enumerate(shuffle.variants(job.program.read_text(), orders, seed), start=1):
                copy = dataclasses.replace(job, program=Path(folder, f"{job.program.stem}_{number}.logic"))
                copy.program.write_text(text)
                times.append(measure(report, corsac, copy, device)[0])
        each = ", ".join(ms if isinstance(ms, str) else cell(ms / written, 2) for ms in times)
        known = [ms for ms in [written, *times] if not isinstance(ms, str)]
        spread = cell(max(known) / min(known), 2) if len(known) > len(times) > 0 else ABSENT
        report.row(job.program.stem, job.input_name, cell(written, 1), each or ABSENT, spread)


def chains(report: Report, corsac: Corsac, lengths: list[int], device: str) -> None:
    caption = "Reachability from one end of a path takes a round for each edge."
    figures = ["Edges", "Evaluate (ms)", "A round (µs)", "Time / the first row's"]
    report.table(f"Chains on the {device.upper()}", caption, [], figures)
    times: list[Figure] = []
    for edges in lengths:
        with tempfile.TemporaryDirectory(prefix="chain-") as folder:
            ms, _ = measure(report, corsac, graphs.write_chain(Path(folder), edges), device)
        times.append(ms)
        each = ABSENT if isinstance(ms, str) else cell(ms * 1000 / edges, 2)
        report.row(cell(edges, 0), cell(ms, 1), each, ratio(ms, times[0]))


def cpu(report: Report, corsac: Corsac, ascent: Ascent | None, jobs: list[Job]) -> None:
    caption = (
        f"Both have {corsac.threads} threads. Ascent's time is one evaluation with `ascent_par!`, with its "
        "atoms ordered for it."
    )
    figures = ["Tuples", "Corsac (ms)", "Ascent (ms)", "Speed-up"]
    report.table("Beside Ascent on the CPU", caption, ["Program", "Input"], figures)
    for job in jobs:
        ours, _ = measure(report, corsac, job, "cpu")
        theirs = report.attempt(f"Ascent, {job}", ascent.milliseconds, job) if ascent else ABSENT
        times = cell(ours, 0), cell(theirs, 0), ratio(theirs, ours)
        report.row(job.program.stem, job.input_name, cell(job.tuples, 0), *times)


def measure(report: Report, corsac: Corsac, job: Job, device: str, *flags: str) -> tuple[Figure, Figure]:
    """Corsac's time and peak memory."""
    outcome = report.attempt(f"Corsac, {job}", corsac.measure, job, device, *flags)
    return (outcome, ABSENT) if isinstance(outcome, str) else (outcome.ms, outcome.peak_bytes)


class BaselineTable:
    """Corsac's time and memory on the GPU, beside the best of some methods of the baseline."""

    def __init__(
        self, report: Report, baseline: Baseline | None, methods: list[str], title: str, caption: str
    ) -> None:
        self.report, self.baseline, self.methods = report, baseline, methods
        self.time, self.memory = Ratios(), Ratios()
        caption += (
            f" Its time includes {INDEX_MS:g} ms for the index that it is given. The reference memory is"
            f" {TUPLE_BYTES} bytes a tuple plus that set. Ratios below 1 favour Corsac."
        )
        figures = [
            "Tuples",
            "Corsac (ms)",
            "Baseline (ms)",
            "Ratio",
            "Peak (MiB)",
            "Reference (MiB)",
            "Ratio",
        ]
        report.table(title, caption, ["Graph", "Method"], figures)

    def row(self, job: Job, measured: tuple[Figure, Figure], set_bytes: int) -> None:
        ours, peak = measured
        theirs, method = self.best(job)
        reference = TUPLE_BYTES * job.tuples + set_bytes
        times = cell(ours, 1), cell(theirs, 1), self.time.add(ours, theirs)
        sizes = mebibytes(peak), mebibytes(reference), self.memory.add(peak, reference)
        self.report.row(job.input_name, method, cell(job.tuples, 0), *times, *sizes)

    def best(self, job: Job) -> tuple[Figure, str]:
        if not self.baseline:
            return ABSENT, ABSENT
        best = self.report.attempt(f"Baseline, {job}", self.baseline.best, job, self.methods)
        return (best, ABSENT) if isinstance(best, str) else (best[0] + INDEX_MS, f"`{best[1]}`")

    def finish(self) -> None:
        self.report.row("Geometric mean", "", "", "", "", self.time.mean(), "", "", self.memory.mean())
