"""Runs one query in Corsac. A run gives a time only if its answer is right."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from comparison.engines import Corsac, Measurement, Start, execute
from comparison.tpch import answers
from comparison.tpch.answers import Row
from comparison.tpch.queries import SCHEMA, Query


@dataclass(frozen=True)
class Runs:
    corsac: Corsac
    device: str
    data: Path

    def warm(self, query: Query, expected: list[Row], *flags: str) -> Measurement:
        with tempfile.TemporaryDirectory() as folder:
            arguments = [*self.arguments(query, folder), *flags]
            printed, measurement = self.corsac.repeated(arguments, self.device)
        answers.check(printed, expected)
        return measurement

    def cold(self, query: Query, expected: list[Row]) -> Start:
        with tempfile.TemporaryDirectory() as folder:
            printed, start = self.corsac.cold(self.arguments(query, folder), self.device)
        answers.check(printed, expected)
        return start

    def once(self, query: Query, expected: list[Row]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            command = self.corsac.command(self.arguments(query, folder), self.device)
            answers.check(execute(command, self.corsac.timeout), expected)

    def arguments(self, query: Query, folder: str) -> list[str | Path]:
        program = Path(folder, f"q{query.number:02}.logic")
        program.write_text(query.logic)
        return [SCHEMA, program, "-F", self.data, "--print", "answer"]
