"""Runs Corsac and its peers. A run gives a time only if its answer is right."""

import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from comparison.jobs import Job


class RunError(Exception):
    """A run gave no answer."""


class WrongAnswerError(RunError):
    """A run gave an answer other than the expected one."""


@dataclass(frozen=True)
class Measurement:
    ms: float
    plan_ms: float
    load_ms: float
    process_ms: float
    """The whole process, less the evaluations after the first."""
    peak_bytes: int
    input_bytes: int


@dataclass(frozen=True)
class Corsac:
    binary: Path
    repeat: int
    threads: int
    timeout: float

    def measure(self, job: Job, device: str, *flags: str) -> Measurement:
        """The warm time for all of a job's predicates, checking their counts and then their values."""
        arguments: list[str | Path] = [job.program, *flags]
        arguments += ["-F", job.input] if job.input.is_dir() else ["--input", f"edge={job.input}"]
        rows = job.rows | dict.fromkeys(job.values, 1)
        counts = [word for predicate in rows for word in ("--count", predicate)]
        output, measurement = self.repeated([*arguments, *counts], device)
        expect(sorted(output.splitlines()), sorted(f"{name}\t{count}" for name, count in rows.items()))
        for predicate, value in job.values.items():
            command = self.command([*arguments, "--print", predicate], device)
            expect(execute(command, self.timeout).strip(), value)
        return measurement

    def repeated(self, arguments: list[str | Path], device: str) -> tuple[str, Measurement]:
        """What a run with repeats prints, which the caller must check, and its statistics."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "stats.json")
            command = self.command([*arguments, "--repeat", str(self.repeat), "--stats", file], device)
            start = time.perf_counter()
            output = execute(command, self.timeout)
            elapsed = time.perf_counter() - start
            stats = json.loads(file.read_text())
        if stats["device"] != device:
            raise RunError(f"it ran on the {stats['device']}")
        return output, Measurement(
            ms=statistics.median(stats["ms"]["evaluate"][1:]),
            plan_ms=stats["ms"]["plan"] / self.repeat,
            load_ms=stats["ms"]["load"],
            process_ms=elapsed * 1000 - sum(stats["ms"]["evaluate"][1:]),
            peak_bytes=stats["peak_bytes"],
            input_bytes=stats["input_bytes"],
        )

    def command(self, arguments: list[str | Path], device: str) -> list[str | Path]:
        options = ["--device", device, "-j", str(self.threads), "--compile", "wait"]
        return [self.binary.absolute(), "run", *arguments, *options]


@dataclass(frozen=True)
class Peer:
    """A binary that takes an edge list and prints a line that ends in `N pairs<TAB>T ms`."""

    binary: Path
    threads: int
    timeout: float

    def milliseconds(self, job: Job, *arguments: str) -> float:
        command: list[str | Path] = [self.binary.absolute(), job.input, *arguments]
        output = execute(command, self.timeout, RAYON_NUM_THREADS=str(self.threads))
        result = re.search(r"\t(\d+) pairs\t([\d.]+) ms$", output, re.MULTILINE)
        if not result:
            raise RunError(f"it printed {output.strip()!r}")
        expect(int(result[1]), job.tuples)
        return float(result[2])


def execute(command: list[str | Path], timeout: float, **environment: str) -> str:
    """The standard output of a command that succeeds."""
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=timeout, env=os.environ | environment
        )
    except subprocess.TimeoutExpired:
        raise RunError(f"no answer in {timeout:g} s") from None
    except OSError as error:
        raise RunError(str(error)) from None
    if done.returncode:
        raise RunError(f"status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def expect(found: object, expected: object) -> None:
    if found != expected:
        raise WrongAnswerError(f"got {found!r}, expected {expected!r}")
