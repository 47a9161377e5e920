"""Draws a symmetric R-MAT graph with weights, as a Parquet file with the columns x, y and w.

Each draw is written in both directions. As in Graph500, loops and repeats stay in the file, and the nodes are
renumbered at random. A weight depends only on its two ends, so a repeat is the same row again.

Each chunk of draws has a seed of its own, so the graph does not depend on the number of threads.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

A, B, C = 0.57, 0.19, 0.19
"""The chances of the top left, top right and bottom left quadrants. The fourth has the other 0.05."""

HEAVIEST = 10
CHUNK_DRAWS = 2**19
SCHEMA = pa.schema([("x", pa.int32()), ("y", pa.int32()), ("w", pa.int32())])

Column = NDArray[np.int32]


def write(file: Path, scale: int, edges: int, seed: int, threads: int) -> None:
    """Writes `edges` rows over 2^`scale` nodes."""
    names = np.random.default_rng([seed, 0]).permutation(2**scale).astype(np.int32)
    sizes = [min(CHUNK_DRAWS, edges // 2 - first) for first in range(0, edges // 2, CHUNK_DRAWS)]
    generators = [np.random.default_rng([seed, 1 + chunk]) for chunk in range(len(sizes))]
    with (
        ThreadPoolExecutor(threads) as pool,
        pq.ParquetWriter(file, SCHEMA, compression="none", use_dictionary=False) as writer,
    ):
        for table in pool.map(partial(rows, scale, names), generators, sizes):
            writer.write_table(table)


def rows(scale: int, names: Column, generator: np.random.Generator, draws: int) -> pa.Table:
    x, y = (names[end] for end in draw(scale, generator, draws))
    w = weights(x, y)
    columns = {"x": np.concatenate([x, y]), "y": np.concatenate([y, x]), "w": np.concatenate([w, w])}
    return pa.table(columns, schema=SCHEMA)


def draw(scale: int, generator: np.random.Generator, draws: int) -> tuple[Column, Column]:
    """Each choice of a quadrant gives one more bit of both ends."""
    x, y = np.zeros(draws, np.int32), np.zeros(draws, np.int32)
    for _ in range(scale):
        chance = generator.random(draws, np.float32)
        bottom = chance >= A + B
        x <<= 1
        x |= bottom
        y <<= 1
        y |= (chance >= A) ^ bottom ^ (chance >= A + B + C)
    return x, y


def weights(x: Column, y: Column) -> Column:
    """From 1 to `HEAVIEST`, by a multiplicative hash of the unordered pair."""
    pair = np.minimum(x, y).astype(np.uint64) << 32 | np.maximum(x, y).astype(np.uint64)
    mixed: NDArray[np.uint64] = pair * np.uint64(0x9E3779B97F4A7C15) >> 32
    return (1 + mixed % HEAVIEST).astype(np.int32)
