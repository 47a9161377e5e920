"""One query with its parameters, as LogiQL and as SQL."""

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Self

NUMBERS = range(1, 23)
EXAMPLES = Path(__file__).resolve().parents[3] / "examples" / "tpch"
SCHEMA = EXAMPLES / "schema.logic"

NAME = r"\w+\[\d*\]"
FACT = re.compile(rf'^({NAME}) = ("[^"]*"|[\d.]+)\.$', re.MULTILINE)
"""A line that gives a parameter its value, such as `size[] = 15.` or `brand[2] = "Brand#23".`"""

Parameters = Mapping[str, str | int | Decimal]


@dataclass(frozen=True)
class Query:
    number: int
    logic: str

    @classmethod
    def read(cls, number: int) -> Self:
        """The query with the specification's validation parameters."""
        return cls(number, (EXAMPLES / f"q{number:02}.logic").read_text())

    def substitute(self, parameters: Parameters) -> Self:
        literals = dict(FACT.findall(self.logic))
        if unknown := parameters.keys() - literals.keys():
            raise ValueError(f"{self} has no line for {', '.join(sorted(unknown))}")
        for name, value in parameters.items():
            literals[name] = f'"{value}"' if isinstance(value, str) else str(value)
        logic = FACT.sub(lambda fact: f"{fact[1]} = {literals[fact[1]]}.", self.logic)
        return dataclasses.replace(self, logic=logic)

    def facts(self) -> list[str]:
        """The lines that set the parameters."""
        return [fact[0] for fact in FACT.finditer(self.logic)]

    def sql(self, scale: Decimal) -> str:
        text = Path(__file__).with_name("queries.sql").read_text()
        template = text.partition(f"-- Q{self.number}\n")[2].partition(";")[0]
        literals = {name: literal.replace('"', "'") for name, literal in FACT.findall(self.logic)}
        literals["fraction[]"] = f"{Decimal('0.0001') / scale:.16f}".rstrip("0")
        return re.sub(rf"\$({NAME})", lambda use: literals[use[1]], template)

    def __str__(self) -> str:
        return f"Q{self.number}"
