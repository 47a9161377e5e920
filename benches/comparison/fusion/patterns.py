"""Keeps the tables of each source in a folder for -F, with answers.json.

That file is written last, so a folder that has it is complete. A process waits for another that is filling
the same folder.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from comparison.files import locked, timed, whole
from comparison.fusion.generate import ITEMS, SPARSE, WIDE, Chunk, Column, Source
from comparison.jobs import OWN_PROGRAMS, Job, Pattern

PATTERNS = [
    ("Selects in a row", "selects", WIDE),
    ("Joins in a row", "joins", SPARSE),
    ("A join of three selected tables", "selected_joins", SPARSE),
    ("Two selects of one input", "shared_input", WIDE),
    ("Arithmetic on each row", "arithmetic", ITEMS),
]

CHUNK_KEYS = 2**20


def prepared(size: int, cache: Path, seed: int, threads: int) -> Iterator[Pattern]:
    """Each pattern on about `size` bytes of input, which is drawn when it is first needed."""
    for label, program, source in PATTERNS:
        folder = cache / f"fusion-{source.name}-{size}-seed{seed}"
        file = folder / "answers.json"
        with locked(folder):
            if not file.exists():
                with timed(f"{folder.name}: drawn"), whole(file) as draft:
                    chunks = draw(source, size // source.key_bytes, seed, threads)
                    draft.write_text(json.dumps(write(folder, chunks)))
        answer = json.loads(file.read_text())[program]
        job = Job(OWN_PROGRAMS / "fusion" / f"{program}.logic", folder, answer["rows"])
        yield Pattern(label, job, answer["bytes"])


def draw(source: Source, keys: int, seed: int, threads: int) -> Iterator[Chunk]:
    def chunk(first: int) -> Chunk:
        dense = np.arange(first, min(first + CHUNK_KEYS, keys), dtype=np.uint32)
        return source.draw(np.random.default_rng([seed, first]), dense)

    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(chunk, range(0, keys, CHUNK_KEYS))


def write(folder: Path, chunks: Iterator[Chunk]) -> dict[str, object]:
    """Writes the tables, and returns the rows and the bytes of each pattern's result."""
    extents: dict[str, dict[str, Extent]] = defaultdict(lambda: defaultdict(Extent))
    writers: dict[str, pq.ParquetWriter] = {}
    with ExitStack() as stack:
        for chunk in chunks:
            for name, table in chunk.tables.items():
                if name not in writers:
                    writers[name] = stack.enter_context(writer(folder / f"{name}.parquet", table.schema))
                writers[name].write_table(table)
            for program, result in chunk.results.items():
                for predicate, columns in result.items():
                    extents[program][predicate].add(columns)
    return {
        program: {
            "rows": {predicate: extent.rows for predicate, extent in result.items()},
            "bytes": sum(extent.stored_bytes() for extent in result.values()),
        }
        for program, result in extents.items()
    }


def writer(file: Path, schema: pa.Schema) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        file,
        schema,
        compression="none",
        use_dictionary=False,
        write_statistics=False,
        store_decimal_as_integer=True,
    )


class Extent:
    """How many rows a predicate has, and the bounds of each of its columns."""

    def __init__(self) -> None:
        self.rows = 0
        self.bounds: dict[int, list[int]] = defaultdict(list)

    def add(self, columns: list[Column]) -> None:
        self.rows += len(columns[0])
        for position, column in enumerate(columns):
            if len(column):
                self.bounds[position] += [int(column.min()), int(column.max())]

    def stored_bytes(self) -> int:
        """A column holds offsets from its minimum, in 1, 2, 4 or 8 bytes."""
        spans = [max(bounds) - min(bounds) for bounds in self.bounds.values()]
        return self.rows * sum(np.min_scalar_type(span).itemsize for span in spans)
