#!/usr/bin/env python3
"""Runs whole programs beside their peers, checks every answer, and prints the tables of docs/performance.md.

A table is made for each list that is given:

    benches/compare.py --corsac target/release/corsac --programs PROGRAMS --data DATA \\
        --answers tc sg --baseline ./closure --gpu-tc fe_sphere usroads --scattered fe_sphere
    benches/compare.py --corsac target/release/corsac --tpch SF10

DATA/expected.tsv has a header and the columns `program` (PROGRAMS/NAME.logic), `input` (under DATA: an edge
list for the predicate `edge`, or a folder for -F), `predicate`, `measure` (`rows`, or `value` for a predicate
with one row) and `expected`. A graph is named by its file's name without the extension.

The TPC-H tables need neither PROGRAMS nor DATA. They take folders that `tpchgen-cli parquet` has filled, and
need the Python package `duckdb`. `--tpch-answers` comes first, and so also fills the cache of kernels.

Tables go to standard output and faults to standard error. The status is 1 if an answer was wrong or a run
failed; the other rows are still made.
"""

import argparse
import importlib.util
import os
import sys
from pathlib import Path

from comparison import hardware, tables
from comparison.engines import Corsac, Peer
from comparison.jobs import Suite
from comparison.report import Report
from comparison.tpch.queries import NUMBERS
from comparison.tpch.runs import Runs


def arguments() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)

    group = parser.add_argument_group("what to run")
    group.add_argument("--corsac", type=Path, required=True, metavar="BINARY")
    group.add_argument("--programs", type=Path, metavar="DIR")
    group.add_argument("--data", type=Path, metavar="DIR")
    group.add_argument(
        "--baseline",
        type=Path,
        metavar="BINARY",
        help="hand-written CUDA, run as `BINARY EDGES METHOD` for tc:bits, sg:bits and tc:hash;\n"
        "it prints EDGES<TAB>METHOD<TAB>N pairs<TAB>T ms",
    )
    group.add_argument("--ascent", type=Path, metavar="BINARY", help="a release build of benches/ascent")

    group = parser.add_argument_group("tables")
    for flag, metavar, text in [
        ("--answers", "PROGRAM", "each expected answer of these programs, on --device"),
        ("--gpu-tc", "GRAPH", "transitive closure on the GPU, beside the baseline's bit matrix"),
        ("--gpu-sg", "GRAPH", "same generation, likewise"),
        ("--scattered", "GRAPH", "closure with 64-bit ids and no bit sets, beside the baseline's hash set"),
        ("--cpu", "GRAPH", "closure on the CPU, beside Ascent"),
    ]:
        group.add_argument(flag, nargs="+", default=[], metavar=metavar, help=text)
    for flag, text in [
        ("--tpch-answers", "TPC-H's answers on --device, checked against DuckDB's, for each of --draws"),
        ("--tpch", "its warm and whole-process times beside DuckDB's, the floor, and the power metric"),
    ]:
        group.add_argument(flag, nargs="+", type=Path, default=[], metavar="DIR", help=text)

    group = parser.add_argument_group("how to run")
    group.add_argument("--device", choices=["gpu", "cpu"], default="gpu", help="(default: gpu)")
    group.add_argument("--inputs", nargs="+", default=[], metavar="NAME", help="limits --answers to these")
    group.add_argument("--repeat", type=int, default=4, help="evaluations, the first not timed (default: 4)")
    group.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="(default: all)")
    group.add_argument("--timeout", type=float, default=300, help="seconds for one run (default: 300)")
    group.add_argument("--seed", type=int, default=1, help="for --scattered (default: 1)")

    group = parser.add_argument_group("how to run TPC-H")
    group.add_argument(
        "--queries",
        nargs="+",
        type=int,
        choices=NUMBERS,
        default=NUMBERS,
        metavar="N",
        help="(default: all 22)",
    )
    group.add_argument(
        "--draws",
        nargs="+",
        type=int,
        default=[0],
        metavar="SEED",
        help="seeds of random parameters, or 0 for the validation ones (default: 0)",
    )
    group.add_argument(
        "--jobs", type=int, default=1, help="processes at once for --tpch-answers (default: 1)"
    )
    return parser


def main() -> int:
    parser = arguments()
    args = parser.parse_args()
    if args.repeat < 2:
        parser.error("--repeat must be at least 2, since the first evaluation is not timed")
    if args.jobs < 1:
        parser.error("--jobs must be at least 1")
    listed = args.answers or args.gpu_tc or args.gpu_sg or args.scattered or args.cpu
    tpch = args.tpch_answers or args.tpch
    if not (listed or tpch):
        parser.error("name at least one table")
    if listed and not (args.programs and args.data):
        parser.error("the tables other than TPC-H's need --programs and --data")
    if tpch and not importlib.util.find_spec("duckdb"):
        parser.error("the TPC-H tables need DuckDB: pip install duckdb")
    try:
        suite = Suite.read(args.programs, args.data) if listed else Suite([])
        answers = suite.select(args.answers, args.inputs)
        gpu_tc = suite.on_graphs("tc", args.gpu_tc)
        gpu_sg = suite.on_graphs("sg", args.gpu_sg)
        scattered = suite.on_graphs("tc", args.scattered)
        cpu = suite.on_graphs("tc", args.cpu)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    corsac = Corsac(args.corsac, args.repeat, args.threads, args.timeout)
    baseline = Peer(args.baseline, args.threads, args.timeout) if args.baseline else None
    ascent = Peer(args.ascent, args.threads, args.timeout) if args.ascent else None
    report = Report()
    report.paragraph(
        f"GPU: {hardware.gpu()}. CPU: {hardware.cpu()}, {args.threads} cores. Corsac's times are the median "
        f"`evaluate` of {args.repeat - 1} after a first, with `--compile wait`."
    )
    if answers:
        tables.answers(report, corsac, answers, args.device)
    if gpu_tc:
        tables.gpu(report, corsac, baseline, gpu_tc, "Transitive closure on the GPU")
    if gpu_sg:
        tables.gpu(report, corsac, baseline, gpu_sg, "Same generation on the GPU")
    if scattered:
        tables.scattered(report, corsac, baseline, scattered, args.seed)
    if cpu:
        tables.cpu(report, corsac, ascent, cpu)
    if tpch:
        tpch_tables(report, corsac, args)
    return 1 if report.faults else 0


def tpch_tables(report: Report, corsac: Corsac, args: argparse.Namespace) -> None:
    # Only these tables need DuckDB to be installed.
    from comparison.tpch.tables import check, warm

    for data in args.tpch_answers:
        runs = Runs(corsac, args.device, data)
        report.attempt(str(data), check, report, runs, args.queries, args.draws, args.jobs)
    for data in args.tpch:
        report.attempt(str(data), warm, report, Runs(corsac, args.device, data), args.queries)


if __name__ == "__main__":
    sys.exit(main())
