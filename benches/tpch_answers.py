#!/usr/bin/env python3
"""Prints DuckDB's answers for the TPC-H tests.

    tpchgen-cli parquet --scale-factor 0.01 --output-dir DIR
    benches/tpch_answers.py DIR > tests/tpch/answers.txt

Each query has its validation parameters, and then the first random ones that give it any rows.
"""

import argparse
import itertools
from pathlib import Path

from comparison.tpch import answers
from comparison.tpch.parameters import Draws
from comparison.tpch.peer import DuckDB
from comparison.tpch.queries import NUMBERS, Query

SEEDS = range(1, 100)

HEADER = """\
DuckDB's answers at scale factor {scale}. Do not edit; `benches/tpch_answers.py --help` says how to make them.
A case is a query, any parameters that replace its own, and the rows of `answer`. `~` marks a float."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DIR")
    duckdb = DuckDB(parser.parse_args().data, threads=1, in_memory=True)
    draws = Draws(duckdb)
    print(HEADER.format(scale=duckdb.scale))
    for number in NUMBERS:
        validation = Query.read(number)
        others = filter(duckdb.answer, (draws.query(number, seed) for seed in SEEDS))
        for query in [validation, *itertools.islice(others, 1)]:
            print(f"\n{query}", *(fact for fact in query.facts() if fact not in validation.facts()), sep="\n")
            for row in duckdb.answer(query):
                print(*("~" * isinstance(value, float) + answers.text(value) for value in row), sep="\t")


if __name__ == "__main__":
    main()
