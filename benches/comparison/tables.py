"""What each table measures, and against what."""

import dataclasses
import tempfile
from pathlib import Path

from comparison import graphs
from comparison.engines import Corsac, Peer
from comparison.jobs import Job
from comparison.report import ABSENT, Figure, Ratios, Report, cell, mebibytes

INDEX_MS = 1.0
"""Added to the baseline's time, since it is given its index and Corsac builds its own."""

TUPLE_BYTES = 8


def answers(report: Report, corsac: Corsac, jobs: list[Job], device: str) -> None:
    caption = "A time stands only where every answer of that program on that input is right."
    labels, figures = ["Program", "Input", "Predicate"], ["Answer", "Evaluate (ms)"]
    report.table(f"Answers on the {device.upper()}", caption, labels, figures)
    for job in jobs:
        ms, _ = measure(report, corsac, job, device)
        expected = {predicate: f"{rows:,} rows" for predicate, rows in job.rows.items()} | job.values
        for predicate, answer in expected.items():
            report.row(job.program.stem, job.input_name, f"`{predicate}`", answer, cell(ms, 1))


def gpu(report: Report, corsac: Corsac, baseline: Peer | None, jobs: list[Job], title: str) -> None:
    caption = "The baseline keeps its set as an n by n bit matrix."
    table = BaselineTable(report, baseline, "bits", title, caption)
    for job in jobs:
        matrix_bytes = graphs.count_nodes(job.input) ** 2 // 8
        table.row(job, measure(report, corsac, job, "gpu"), matrix_bytes)
    table.finish()


def scattered(report: Report, corsac: Corsac, baseline: Peer | None, jobs: list[Job], seed: int) -> None:
    caption = (
        "Corsac has node ids scattered over all 64 bits, and `--disable bit-sets`. The baseline has the "
        "original ids and a hash set, counted as the fewest 8-byte slots, a power of two, that leave it at "
        "most half full."
    )
    table = BaselineTable(report, baseline, "hash", "Transitive closure on scattered ids", caption)
    for job in jobs:
        with tempfile.TemporaryDirectory() as folder:
            copy = dataclasses.replace(job, input=Path(folder, job.input.name))
            graphs.write_scattered(job.input, copy.input, seed)
            measured = measure(report, corsac, copy, "gpu", "--disable", "bit-sets")
        slots = 1 << (2 * job.tuples - 1).bit_length()
        table.row(job, measured, slots * 8)
    table.finish()


def cpu(report: Report, corsac: Corsac, ascent: Peer | None, jobs: list[Job]) -> None:
    caption = f"Both have {corsac.threads} threads. Ascent's time is one evaluation with `ascent_par!`."
    figures = ["Tuples", "Corsac (ms)", "Ascent (ms)", "Speed-up"]
    report.table("Transitive closure on the CPU", caption, ["Graph"], figures)
    speed_ups = Ratios()
    for job in jobs:
        ours, _ = measure(report, corsac, job, "cpu")
        theirs = report.attempt(f"Ascent, {job}", ascent.milliseconds, job) if ascent else ABSENT
        times = cell(ours, 0), cell(theirs, 0), speed_ups.add(theirs, ours)
        report.row(job.input_name, cell(job.tuples, 0), *times)
    report.row("Geometric mean", "", "", "", speed_ups.mean())


def measure(report: Report, corsac: Corsac, job: Job, device: str, *flags: str) -> tuple[Figure, Figure]:
    """Corsac's time and peak memory."""
    outcome = report.attempt(f"Corsac, {job}", corsac.measure, job, device, *flags)
    return (outcome, ABSENT) if isinstance(outcome, str) else (outcome.ms, outcome.peak_bytes)


class BaselineTable:
    """Corsac's time and memory on the GPU, beside one method of the hand-written baseline."""

    def __init__(self, report: Report, baseline: Peer | None, method: str, title: str, caption: str) -> None:
        self.report, self.baseline, self.method = report, baseline, method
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
        report.table(title, caption, ["Graph"], figures)

    def row(self, job: Job, measured: tuple[Figure, Figure], set_bytes: int) -> None:
        ours, peak = measured
        theirs, reference = self.baseline_ms(job), TUPLE_BYTES * job.tuples + set_bytes
        times = cell(ours, 1), cell(theirs, 1), self.time.add(ours, theirs)
        sizes = mebibytes(peak), mebibytes(reference), self.memory.add(peak, reference)
        self.report.row(job.input_name, cell(job.tuples, 0), *times, *sizes)

    def baseline_ms(self, job: Job) -> Figure:
        if not self.baseline:
            return ABSENT
        method = f"{job.program.stem}:{self.method}"
        ms = self.report.attempt(f"Baseline, {job}", self.baseline.milliseconds, job, method)
        return ms if isinstance(ms, str) else ms + INDEX_MS

    def finish(self) -> None:
        self.report.row("Geometric mean", "", "", "", self.time.mean(), "", "", self.memory.mean())
