"""What fusion saves, in time and in memory."""

import statistics
from collections.abc import Callable, Iterable
from functools import partial

from comparison.engines import Corsac, Measurement
from comparison.jobs import Pattern
from comparison.report import ABSENT, Ratios, Report, cell, mebibytes


def patterns(
    report: Report, corsac: Corsac, wanted: Iterable[Pattern], device: str, copy_gbps: float | None
) -> None:
    caption = (
        "The bandwidth is the bytes of the input and of the result, with each column as narrow as its range "
        "allows, over the fused time."
    )
    if copy_gbps:
        caption += f" A copy on the device reads and writes {copy_gbps:,.0f} GB/s in all."
    figures = ["Input (MiB)", "Result (MiB)", "Bandwidth (GB/s)", "Share of a copy's"]
    table = FusionTable(report, f"Fusion patterns on the {device.upper()}", "Pattern", caption, figures)
    for pattern in wanted:
        fused, cells = table.compare(pattern.label, partial(corsac.measure, pattern.job, device))
        if isinstance(fused, str):
            cells += [ABSENT] * len(figures)
        else:
            gbps = (fused.input_bytes + pattern.result_bytes) / fused.ms / 1e6
            share = f"{gbps / copy_gbps:.0%}" if copy_gbps else ABSENT
            cells += [mebibytes(fused.input_bytes), mebibytes(pattern.result_bytes), cell(gbps, 0), share]
        report.row(*cells)
    table.finish()


class FusionTable:
    """The time and the memory of a run, beside those with fusion turned off."""

    def __init__(self, report: Report, title: str, label: str, caption: str, more: list[str]) -> None:
        """`more` names the figures that the caller adds to each row."""
        self.report, self.more = report, more
        self.speed_ups = Ratios()
        figures = ["Fused (ms)", "Unfused (ms)", "Speed-up", "Fused peak (MiB)", "Unfused peak (MiB)"]
        report.table(title, f"Unfused is `--disable fusion`. {caption}", [label], [*figures, *more])

    def compare(self, label: str, run: Callable[..., Measurement]) -> tuple[Measurement | str, list[str]]:
        """The fused measurement, and the first cells of its row. `run` takes Corsac's further flags."""
        fused = self.report.attempt(f"Corsac, {label}, fused", run)
        unfused = self.report.attempt(f"Corsac, {label}, unfused", run, "--disable", "fusion")
        times = [each if isinstance(each, str) else each.ms for each in (fused, unfused)]
        peaks = [ABSENT if isinstance(each, str) else mebibytes(each.peak_bytes) for each in (fused, unfused)]
        speed_up = self.speed_ups.add(times[1], times[0])
        return fused, [label, *(cell(ms, 2) for ms in times), speed_up, *peaks]

    def finish(self) -> None:
        for name, average in [("Arithmetic", statistics.fmean), ("Geometric", statistics.geometric_mean)]:
            self.report.row(
                f"{name} mean", "", "", self.speed_ups.mean(average), "", "", *[""] * len(self.more)
            )
