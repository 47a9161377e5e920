"""Random substitution parameters, from the ranges that the specification gives for each query."""

import random
from collections.abc import Callable, Sequence
from decimal import Decimal

from comparison.tpch.peer import DuckDB
from comparison.tpch.queries import Parameters, Query


class Draws:
    """The words to choose from are read from the data, which has them all from a scale factor of 0.01."""

    def __init__(self, duckdb: DuckDB) -> None:
        def distinct(expression: str, table: str) -> list[str]:
            return [
                str(word) for (word,) in duckdb.rows(f"select distinct {expression} from {table} order by 1")
            ]

        pairs = duckdb.rows("select n_name, r_name from nation join region on n_regionkey = r_regionkey")
        self.region_of = {str(nation): str(region) for nation, region in pairs}
        self.nations = sorted(self.region_of)
        self.regions = distinct("r_name", "region")
        self.segments = distinct("c_mktsegment", "customer")
        self.modes = distinct("l_shipmode", "lineitem")
        self.brands = distinct("p_brand", "part")
        self.types = distinct("p_type", "part")
        self.containers = distinct("p_container", "part")
        self.colors = distinct("split_part(p_name, ' ', 1)", "part")

    def query(self, number: int, seed: int) -> Query:
        return Query.read(number).substitute(self.parameters(number, random.Random(f"{number} {seed}")))

    def parameters(self, number: int, rng: random.Random) -> Parameters:
        one, between = rng.choice, rng.randint

        def month(first: tuple[int, int], last: tuple[int, int]) -> str:
            year, index = divmod(between(first[0] * 12 + first[1], last[0] * 12 + last[1]) - 1, 12)
            return f"{year}-{index + 1:02}-01"

        def different(name: str, count: int, values: Sequence[str | int]) -> dict[str, str | int]:
            return {name.format(key): value for key, value in enumerate(rng.sample(values, count), start=1)}

        year, nation = f"{between(1993, 1997)}-01-01", one(self.nations)
        draws: dict[int, Callable[[], Parameters]] = {
            1: lambda: {"delta[]": between(60, 120)},
            2: lambda: {
                "size[]": between(1, 50),
                "type_suffix[]": one(self.types).split()[2],
                "region_name[]": one(self.regions),
            },
            3: lambda: {"segment[]": one(self.segments), "day[]": f"1995-03-{between(1, 31):02}"},
            4: lambda: {"start[]": month((1993, 1), (1997, 10))},
            5: lambda: {"region_name[]": one(self.regions), "start[]": year},
            6: lambda: {
                "start[]": year,
                "discount[]": Decimal(between(2, 9)) / 100,
                "quantity[]": between(24, 25),
            },
            7: lambda: different("nation{}[]", 2, self.nations),
            8: lambda: {
                "nation_name[]": nation,
                "region_name[]": self.region_of[nation],
                "part_type[]": one(self.types),
            },
            9: lambda: {"color[]": one(self.colors)},
            10: lambda: {"start[]": month((1993, 2), (1995, 1))},
            11: lambda: {"nation_name[]": nation},
            12: lambda: {"start[]": year, **different("mode{}[]", 2, self.modes)},
            13: lambda: {
                "word1[]": one(["special", "pending", "unusual", "express"]),
                "word2[]": one(["packages", "requests", "accounts", "deposits"]),
            },
            14: lambda: {"start[]": month((1993, 1), (1997, 12))},
            15: lambda: {"start[]": month((1993, 1), (1997, 10))},
            16: lambda: {
                "other_brand[]": one(self.brands),
                "other_type[]": one(self.types).rpartition(" ")[0],
                **different("size[{}]", 8, range(1, 51)),
            },
            17: lambda: {"brand[]": one(self.brands), "container[]": one(self.containers)},
            18: lambda: {"quantity[]": between(312, 315)},
            19: lambda: {
                "quantity[1]": between(1, 10),
                "quantity[2]": between(10, 20),
                "quantity[3]": between(20, 30),
                **{f"brand[{key}]": one(self.brands) for key in (1, 2, 3)},
            },
            20: lambda: {"color[]": one(self.colors), "start[]": year, "nation_name[]": nation},
            21: lambda: {"nation_name[]": nation},
            22: lambda: different("country[{}]", 7, [str(code) for code in range(10, 35)]),
        }
        return draws[number]()
