"""Programs, their inputs and the right answers, as expected.tsv lists them."""

import csv
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

COLUMNS = ["program", "input", "predicate", "measure", "expected"]


@dataclass(frozen=True)
class Job:
    """One program on one input."""

    program: Path
    input: Path
    rows: dict[str, int] = field(default_factory=dict)
    """How many rows each of these predicates must have."""
    values: dict[str, str] = field(default_factory=dict)
    """What `--print` must write for each of these."""

    @property
    def input_name(self) -> str:
        return self.input.name if self.input.is_dir() else self.input.stem

    @property
    def tuples(self) -> int:
        return sum(self.rows.values())

    def __str__(self) -> str:
        return f"{self.program.stem} on {self.input_name}"


@dataclass(frozen=True)
class Suite:
    jobs: list[Job]

    @classmethod
    def read(cls, programs: Path, data: Path) -> Self:
        listing = data / "expected.tsv"
        lines = list(csv.reader(listing.read_text().splitlines(), delimiter="\t"))
        if lines[:1] != [COLUMNS]:
            raise ValueError(f"{listing} must start with the header {', '.join(COLUMNS)}")
        jobs: dict[tuple[str, str], Job] = {}
        for number, line in enumerate(lines[1:], start=2):
            if len(line) != len(COLUMNS) or line[3] not in ("rows", "value"):
                raise ValueError(f"{listing}:{number}: expected five columns, the fourth `rows` or `value`")
            program, source, predicate, measure, expected = line
            job = jobs.setdefault((program, source), Job(programs / f"{program}.logic", data / source))
            if measure == "rows":
                job.rows[predicate] = int(expected)
            else:
                job.values[predicate] = expected
        return cls(list(jobs.values()))

    def select(self, programs: list[str], inputs: list[str]) -> list[Job]:
        """The jobs of each program, on the named inputs or else on all."""
        selected = []
        for program in programs:
            jobs = [job for job in self.jobs if job.program.stem == program]
            if not jobs:
                raise ValueError(f"expected.tsv has no answers for {program}")
            selected += [job for job in jobs if not inputs or job.input_name in inputs]
        if unknown := set(inputs) - {job.input_name for job in selected}:
            raise ValueError(f"expected.tsv has no answers for {programs} on {sorted(unknown)}")
        return selected

    def on_graphs(self, program: str, graphs: list[str]) -> list[Job]:
        """The program's job on each graph, in the order given."""
        return [job for graph in graphs for job in self.select([program], [graph])]
