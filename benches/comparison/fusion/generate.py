"""Draws the tables of the patterns in benches/programs/fusion, and works out what each pattern derives.

A table is sorted by its first column, which is a key. It is drawn in chunks of keys, each with a seed of its
own, so it does not depend on the number of threads. No join crosses chunks, so their answers add up.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Column = NDArray[np.integer]

KEY_GAP = 16
"""The mean distance between the keys that the joined tables draw from. Each table has half of them, and so
one row for 32 possible keys, which is too sparse to be addressed directly."""


@dataclass(frozen=True)
class Chunk:
    tables: dict[str, pa.Table]
    results: dict[str, dict[str, list[Column]]]
    """The columns of each predicate that each pattern is asked for, with decimals as scaled integers."""


@dataclass(frozen=True)
class Source:
    """Tables that some patterns share."""

    name: str
    draw: Callable[[np.random.Generator, Column], Chunk]
    """Makes the rows for some consecutive keys."""
    key_bytes: int
    """What the rows for one key take on the device, on average."""


def wide(generator: np.random.Generator, k: Column) -> Chunk:
    a, b, c = (words(generator, len(k)) for _ in range(3))
    results = {
        "selects": {"selected": where((a < 0) & (b < 0) & (c < 0), k, a)},
        "shared_input": {"first": where(c < 0, k, a, b), "second": where(b < 0, k, a, c)},
    }
    return Chunk({"wide": pa.table({"k": k, "a": a, "b": b, "c": c})}, results)


def sparse(generator: np.random.Generator, dense: Column) -> Chunk:
    k = dense * KEY_GAP + generator.integers(KEY_GAP, size=len(dense), dtype=np.uint32)
    a, b, c = values = [words(generator, len(k)) for _ in range(3)]
    present = generator.integers(2, size=(3, len(k)), dtype=np.bool_)
    tables = {
        name: pa.table(where(mask, k, v), names=["k", "v"])
        for name, mask, v in zip("rst", present, values, strict=True)
    }
    everywhere = present[0] & present[1] & present[2]
    results = {
        "joins": {"joined": where(everywhere, k, a, b, c)},
        "selected_joins": {"joined": where(everywhere & (a < 0) & (b < 0) & (c < 0), k, a, b, c)},
    }
    return Chunk(tables, results)


def items(generator: np.random.Generator, k: Column) -> Chunk:
    """The ranges are those of TPC-H's `lineitem`, in hundredths."""
    price, discount, tax = (
        generator.integers(least, most, len(k), endpoint=True)
        for least, most in [(90_000, 10_495_000), (0, 10), (0, 8)]
    )
    table = pa.table({"k": k, "price": money(price), "discount": money(discount), "tax": money(tax)})
    return Chunk({"item": table}, {"arithmetic": {"charge": [k, price * (100 - discount) * (100 + tax)]}})


WIDE = Source("wide", wide, 4 * 4)
SPARSE = Source("sparse", sparse, 3 * (4 + 4) // 2)
ITEMS = Source("items", items, 4 + 4 + 1 + 1)


def words(generator: np.random.Generator, count: int) -> Column:
    """Random 32-bit values, of which half are negative."""
    return generator.integers(-(2**31), 2**31, count, dtype=np.int32)


def where(mask: NDArray[np.bool_], *columns: Column) -> list[Column]:
    rows = np.flatnonzero(mask)
    return [column[rows] for column in columns]


def money(hundredths: Column) -> "pa.Array[Any]":
    """Amounts that are not negative, as decimals with two places."""
    limbs = np.zeros((len(hundredths), 2), np.int64)
    limbs[:, 0] = hundredths
    return pa.Array.from_buffers(pa.decimal128(9, 2), len(limbs), [None, pa.py_buffer(limbs.data)])
