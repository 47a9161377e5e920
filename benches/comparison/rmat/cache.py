"""Keeps each graph in a folder for -F: edge.parquet, start.tsv, and PROGRAM.json with each answer.

Only what is missing is made, so a folder that has the small files needs no SciPy run, even to draw its edges.
A file appears whole or not at all, and a process waits for another that is filling the same folder.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from comparison.files import locked, timed, whole
from comparison.jobs import OWN_PROGRAMS, Job, Rmat
from comparison.rmat import generate, reference


def jobs(wanted: list[Rmat], cache: Path, seed: int, threads: int) -> Iterator[Job]:
    """Prepares each graph when its first job is asked for, with the answers of all its programs."""
    for run in wanted:
        folder = cache / f"rmat-{run.scale}-{run.edge_scale}-seed{seed}"
        alike = {other.program for other in wanted if other.size == run.size}
        with locked(folder):
            prepare(folder, run, sorted(alike), seed, threads)
        answer = json.loads((folder / f"{run.program}.json").read_text())
        yield Job(OWN_PROGRAMS / f"{run.program}.logic", folder, answer["rows"], answer["values"])


def prepare(folder: Path, run: Rmat, programs: list[str], seed: int, threads: int) -> None:
    edges, start = folder / "edge.parquet", folder / "start.tsv"
    if not edges.exists():
        with timed(f"{folder.name}: drawn"), whole(edges) as draft:
            generate.write(draft, run.scale, 2**run.edge_scale, seed, threads)
    missing = [program for program in programs if not (folder / f"{program}.json").exists()]
    if start.exists() and not missing:
        return
    with timed(f"{folder.name}: read for SciPy"):
        graph = reference.Graph.read(edges, run.scale, threads)
    with whole(start) as draft:
        draft.write_text(f"{graph.start}\n")
    if missing:
        with timed(f"{folder.name}: solved {', '.join(missing)}"):
            answers = reference.solve(graph, missing)
        for program, answer in zip(missing, answers, strict=True):
            with whole(folder / f"{program}.json") as draft:
                draft.write_text(json.dumps(answer))
