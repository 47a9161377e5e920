"""Runs Corsac and its peers. A run gives a time only if its answer is right."""

import json
import os
import re
import statistics
import subprocess
import tempfile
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
    peak_bytes: int


@dataclass(frozen=True)
class Corsac:
    binary: Path
    repeat: int
    threads: int
    timeout: float

    def measure(self, job: Job, device: str, *flags: str) -> Measurement:
        """The warm time for all of a job's predicates, checking their counts and then their values."""
        command: list[str | Path] = [self.binary.absolute(), "run", job.program, "--device", device, *flags]
        command += ["-F", job.input] if job.input.is_dir() else ["--input", f"edge={job.input}"]
        command += ["-j", str(self.threads), "--compile", "wait"]
        rows = job.rows | dict.fromkeys(job.values, 1)
        counts = [word for predicate in rows for word in ("--count", predicate)]
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "stats.json")
            output = execute([*command, *counts, "--repeat", str(self.repeat), "--stats", file], self.timeout)
            expect(sorted(output.splitlines()), sorted(f"{name}\t{count}" for name, count in rows.items()))
            stats = json.loads(file.read_text())
        if stats["device"] != device:
            raise RunError(f"it ran on the {stats['device']}")
        for predicate, value in job.values.items():
            expect(execute([*command, "--print", predicate], self.timeout).strip(), value)
        return Measurement(statistics.median(stats["ms"]["evaluate"][1:]), stats["peak_bytes"])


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
