"""SciPy's answers for the programs in benches/programs, from the very file that Corsac reads."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypedDict

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array, vstack

WEIGHT_BITS = 4
BANDS = 128
BLOCK_ROWS = 4096
"""The rows of a matrix product that one thread holds at a time."""


class Answer(TypedDict):
    """What a `Job` expects."""

    rows: dict[str, int]
    values: dict[str, str]


@dataclass(frozen=True)
class Graph:
    matrix: csr_array
    threads: int

    @classmethod
    def read(cls, file: Path, scale: int, threads: int) -> Self:
        """Sorts rows packed into integers, a band of sources at a time.

        SciPy would do that on one thread, and would add up the weights of repeats.
        """
        nodes = 2**scale
        height = max(1, nodes // BANDS)

        def pack(group: int) -> NDArray[np.int64]:
            table = pq.ParquetFile(file).read_row_group(group, use_threads=False)
            x, y, w = (np.asarray(table[name], np.int64) for name in "xyw")
            return np.sort((x << scale | y) << WEIGHT_BITS | w)

        def band(first: int) -> csr_array:
            bounds = np.arange(first, first + height + 1) << scale << WEIGHT_BITS
            rows = np.concatenate([run[slice(*run.searchsorted(bounds[[0, -1]]))] for run in runs])
            rows.sort()
            rows = rows[np.diff(rows, prepend=-1) != 0]
            weights = (rows & 2**WEIGHT_BITS - 1).astype(np.float64)
            targets = (rows >> WEIGHT_BITS & nodes - 1).astype(np.int32)
            offsets = rows.searchsorted(bounds).astype(np.int32)
            return csr_array((weights, targets, offsets), shape=(height, nodes))

        with ThreadPoolExecutor(threads) as pool:
            runs = list(pool.map(pack, range(pq.read_metadata(file).num_row_groups)))
            return cls(vstack(list(pool.map(band, range(0, nodes, height))), format="csr"), threads)

    @property
    def degrees(self) -> NDArray[np.int32]:
        return np.diff(self.matrix.indptr)

    @property
    def start(self) -> int:
        """The first node of those with the most neighbours."""
        return int(self.degrees.argmax())


def reachability(graph: Graph) -> Answer:
    reached = csgraph.breadth_first_order(graph.matrix, graph.start, return_predecessors=False)
    return Answer(rows={"reached": len(reached)}, values={"checksum": str(reached.sum(dtype=np.int64))})


def components(graph: Graph) -> Answer:
    # The strong components of a symmetric graph are its components, and need no transpose.
    _, numbers = csgraph.connected_components(graph.matrix, connection="strong")
    nodes = np.flatnonzero(graph.degrees)
    _, first, sizes = np.unique(numbers[nodes], return_index=True, return_counts=True)
    rows = {"label": len(nodes), "component": len(sizes)}
    return Answer(rows=rows, values={"checksum": str(nodes[first] @ sizes)})


def distances(graph: Graph) -> Answer:
    lengths = csgraph.dijkstra(graph.matrix, indices=[graph.start])
    finite = lengths[np.isfinite(lengths)].astype(np.int64)
    return Answer(rows={"distance": len(finite)}, values={"checksum": str(finite.sum())})


def triangles(graph: Graph) -> Answer:
    """Counts the paths of two edges that a third closes. Edges point up by degree, so such paths are few."""
    rank = graph.degrees.argsort().argsort()
    edges = graph.matrix.tocoo()
    upward = rank[edges.row] < rank[edges.col]
    ones = np.ones(upward.sum(), np.int32)
    up = csr_array((ones, (edges.row[upward], edges.col[upward])), shape=graph.matrix.shape)

    def count(first: int) -> int:
        block = up[first : first + BLOCK_ROWS]
        return int((block @ up).multiply(block).sum(dtype=np.int64))

    with ThreadPoolExecutor(graph.threads) as pool:
        total = sum(pool.map(count, range(0, len(rank), BLOCK_ROWS)))
    # A count of nothing has no row.
    if not total:
        return Answer(rows={"triangles": 0}, values={})
    return Answer(rows={}, values={"triangles": str(total)})


SOLVERS: dict[str, Callable[[Graph], Answer]] = {
    solver.__name__: solver for solver in (reachability, components, distances, triangles)
}

inherited: list[Graph] = []
"""A worker's graph. It comes by forking, since a task's arguments would be copied."""


def solve(graph: Graph, programs: list[str]) -> list[Answer]:
    """Takes a process for each program, since SciPy's searches hold the interpreter's lock."""
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(min(len(programs), graph.threads), context, inherited.append, (graph,)) as pool:
        return list(pool.map(solve_inherited, programs))


def solve_inherited(program: str) -> Answer:
    return SOLVERS[program](inherited[0])
