#!/usr/bin/env python3
"""Runs whole programs beside their peers, checks every answer, and prints the tables of docs/performance.md.

A table is made for each list that is given:

    benches/compare.py --corsac target/release/corsac --programs PROGRAMS --data DATA \\
        --answers cspa el --shuffles el:galen --baseline ./closure --gpu-tc fe_sphere usroads
    benches/compare.py --corsac target/release/corsac --chains 100000 1000000 \\
        --cache GRAPHS --rmat distances:24:28 triangles:20:24
    benches/compare.py --corsac target/release/corsac --tpch SF10
    benches/compare.py --corsac target/release/corsac --device cpu --cache FILES --csv 100 1000 --large
    benches/compare.py --corsac target/release/corsac --programs PROGRAMS --data DATA \\
        --cold tc:fe_sphere cspa:xz --small-jobs --tpch-cold SF10
    benches/compare.py --corsac target/release/corsac --patterns --copy-bandwidth 2800 \\
        --tpch-fusion SF10 --queries 1 21
    benches/compare.py --corsac target/release/corsac --programs PROGRAMS --data DATA \\
        --budgets tc:usroads cspa:povray --closures 110000 --tpch-budgets SF10 --queries 1 9
    benches/compare.py --corsac target/release/corsac --programs PROGRAMS --data DATA \\
        --dialects tc:fe_sphere el:galen --polonius ./polonius-peer --borrows FACTS
    benches/compare.py --corsac target/release/corsac --programs PROGRAMS --data DATA \\
        --device cpu --threads 1 --workers tc:fe_sphere sg:fe_ocean --teams 1 2 4

DATA/expected.tsv has a header and the columns `program` (PROGRAMS/NAME.logic), `input` (under DATA: an edge
list for the predicate `edge`, or a folder for -F), `predicate`, `measure` (`rows`, or `value` for a predicate
with one row) and `expected`. An input is named by its folder, or by its file without the extension.

The other tables need neither PROGRAMS nor DATA. Chains and R-MAT graphs are generated, and their programs are
in benches/programs. `--rmat` needs the Python packages `numpy`, `pyarrow` and `scipy`. It keeps the graphs
and SciPy's answers under `--cache`, and makes only what is missing there. If a run with `--prepare` is still
at work on a graph, it waits.

`--small-jobs`, `--large`, `--closures` and `--patterns` generate their inputs too. `--patterns` needs `numpy`
and `pyarrow`, and about 3.6 times BYTES of disk, under `--cache` or else in a temporary folder.

`--borrows` needs neither PROGRAMS nor DATA. It takes folders that rustc has filled, one for each crate:

    RUSTC_BOOTSTRAP=1 cargo rustc -p CRATE --profile check -- -Znll-facts -Znll-facts-dir=FACTS

FACTS should be an absolute path. benches/polonius/mistakes.rs gives facts with every kind of error.

`--csv` needs the Python package `duckdb`, and keeps the files that it generates under `--cache`.

The TPC-H tables take folders that `tpchgen-cli parquet` has filled, and need the Python package `duckdb`.
`--tpch-answers` comes first, and so also fills the cache of kernels. The cold runs and the small jobs neither
read nor fill that cache: each process has an empty one of its own.

Tables go to standard output and faults to standard error. The status is 1 if an answer was wrong or a run
failed; the other rows are still made.
"""

import argparse
import importlib.util
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from comparison import borrows, budgets, dialects, hardware, scaling, tables, workers
from comparison.engines import Ascent, Baseline, Corsac, Polonius
from comparison.fusion import tables as fusion_tables
from comparison.jobs import Job, Pattern, Rmat, Suite
from comparison.report import Report
from comparison.startup import tables as startup_tables
from comparison.tpch.queries import NUMBERS
from comparison.tpch.runs import Runs

PATTERN_BYTES = range(10**4, 3 * 10**9 + 1)
"""Beyond this, the sparse keys of the joins would not fit 32 bits."""


def arguments() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)

    group = parser.add_argument_group("what to run")
    group.add_argument("--corsac", type=Path, metavar="BINARY")
    group.add_argument("--programs", type=Path, metavar="DIR")
    group.add_argument("--data", type=Path, metavar="DIR")
    group.add_argument(
        "--baseline",
        type=Path,
        metavar="BINARY",
        help="hand-written CUDA, run as `BINARY EDGES METHOD...` for tc:bits, tc:local, tc:hash,\n"
        "sg:bits and sg:bits2; for each it prints EDGES<TAB>METHOD<TAB>, and then\n"
        "`N pairs<TAB>T ms` or `out of room`",
    )
    group.add_argument("--ascent", type=Path, metavar="BINARY", help="a release build of benches/ascent")
    group.add_argument("--polonius", type=Path, metavar="BINARY", help="a release build of benches/polonius")

    group = parser.add_argument_group("tables")
    for flag, metavar, text in [
        ("--answers", "PROGRAM", "these programs' answers, times and memory, on --device"),
        ("--gpu-tc", "GRAPH", "transitive closure on the GPU, beside the baseline's best method"),
        ("--gpu-sg", "GRAPH", "same generation, likewise"),
        ("--scattered", "GRAPH", "closure with 64-bit ids and no bit sets, beside the baseline's hash set"),
        ("--shuffles", "PROGRAM:INPUT", "times with the atoms of every body shuffled, on --device"),
        ("--budgets", "PROGRAM:INPUT", "times and traffic with --device-memory, on --device"),
        ("--workers", "PROGRAM:INPUT", "times, shares and bytes sent for each of --teams, on --device"),
        ("--cpu", "PROGRAM:INPUT", "tc, sg, cspa or el on the CPU, beside Ascent"),
        ("--dialects", "PROGRAM:INPUT", "times beside those of the same program as .dl, on --device"),
        (
            "--cold",
            "PROGRAM:INPUT",
            "the first evaluation from an empty cache beside the warm one, on --device",
        ),
        (
            "--rmat",
            "PROGRAM:SCALE:EDGES",
            "reachability, components, distances or triangles on an R-MAT graph of 2^SCALE nodes\n"
            "and 2^EDGES edges, on --device, checked against SciPy",
        ),
    ]:
        group.add_argument(flag, nargs="+", default=[], metavar=metavar, help=text)
    group.add_argument(
        "--chains",
        nargs="+",
        type=int,
        default=[],
        metavar="EDGES",
        help="the cost of a round, by reachability along a path of each length, on --device",
    )
    group.add_argument(
        "--closures",
        nargs="+",
        type=int,
        default=[],
        metavar="NODES",
        help="closures that have every pair of so many nodes, on --device",
    )
    group.add_argument(
        "--csv",
        nargs="+",
        type=int,
        default=[],
        metavar="MB",
        help="loading CSV files of about these sizes, on --device, beside DuckDB",
    )
    group.add_argument(
        "--borrows",
        nargs="+",
        type=Path,
        default=[],
        metavar="FACTS",
        help="borrow checking of each crate and of its largest function, on --device, beside Polonius",
    )
    group.add_argument(
        "--small-jobs",
        action="store_true",
        help="whole processes from an empty cache, --repeat of each: 1,000 rules with `--device auto`,\n"
        "and on the GPU if that is --device, and ten rules with `--device auto`",
    )
    group.add_argument(
        "--large", action="store_true", help="how time grows with facts, rules and columns, on --device"
    )
    group.add_argument(
        "--patterns",
        nargs="?",
        type=int,
        const=10**9,
        metavar="BYTES",
        help="Kernel Weaver's five patterns, fused and unfused, on --device, each on about BYTES of\n"
        "input as the device stores it (default: 1000000000)",
    )
    for flag, text in [
        ("--tpch-answers", "TPC-H's answers on --device, checked against DuckDB's, for each of --draws"),
        ("--tpch", "its warm and whole-process times beside DuckDB's, the floor, and the power metric"),
        ("--tpch-cold", "its first evaluations from an empty cache beside the warm ones"),
        ("--tpch-fusion", "its times and memory, fused and unfused"),
        ("--tpch-budgets", "its times and traffic with --device-memory"),
        ("--tpch-large", "its warm times alone, for tables that DuckDB reads from their files"),
    ]:
        group.add_argument(flag, nargs="+", type=Path, default=[], metavar="DIR", help=text)

    group = parser.add_argument_group("how to run")
    group.add_argument("--device", choices=["gpu", "cpu"], default="gpu", help="(default: gpu)")
    group.add_argument("--inputs", nargs="+", default=[], metavar="NAME", help="limits --answers to these")
    group.add_argument(
        "--device-memory",
        type=int,
        metavar="BYTES",
        help="the budget (default: a quarter of the peak, and none for --closures)",
    )
    group.add_argument(
        "--teams",
        nargs="+",
        type=int,
        default=[1, 2, 4],
        metavar="N",
        help="numbers of workers, each with --threads of its own (default: 1 2 4)",
    )
    group.add_argument("--repeat", type=int, default=4, help="evaluations, the first not timed (default: 4)")
    group.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="(default: all)")
    group.add_argument("--timeout", type=float, default=300, help="seconds for one run (default: 300)")
    group.add_argument(
        "--seed", type=int, default=1, help="for all that is generated or shuffled (default: 1)"
    )
    group.add_argument("--orders", type=int, default=3, help="shuffles of each program (default: 3)")
    group.add_argument(
        "--cache", type=Path, metavar="DIR", help="where --rmat, --csv and --patterns keep their data"
    )
    group.add_argument("--prepare", action="store_true", help="only fills --cache for --rmat and --patterns")
    group.add_argument(
        "--copy-bandwidth",
        type=float,
        metavar="GBPS",
        help="the GB that a copy on the device reads plus those it writes in a second, for --patterns",
    )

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
    graphs = args.gpu_tc or args.gpu_sg or args.scattered
    listed = any([args.answers, graphs, args.shuffles, args.cpu, args.cold, args.budgets, args.dialects])
    listed = listed or bool(args.workers)
    tpch = args.tpch_answers or args.tpch or args.tpch_cold or args.tpch_fusion
    tpch = tpch or args.tpch_budgets or args.tpch_large
    drawn = args.rmat or args.patterns
    generated = any([drawn, args.chains, args.closures, args.csv, args.small_jobs, args.large])
    for broken, rule in [
        (args.repeat < 2, "--repeat must be at least 2, since the first evaluation is not timed"),
        (min(args.jobs, args.threads, args.orders) < 1, "--jobs, --threads and --orders must be at least 1"),
        (any(edges < 1 for edges in args.chains + args.closures), "a graph needs at least one edge"),
        (args.seed < 0, "--seed must not be negative"),
        (
            args.patterns is not None and args.patterns not in PATTERN_BYTES,
            f"--patterns takes from {PATTERN_BYTES[0]:,} to {PATTERN_BYTES[-1]:,} bytes",
        ),
        (
            args.copy_bandwidth is not None and not args.copy_bandwidth > 0,
            "--copy-bandwidth must be positive",
        ),
        (not any([listed, tpch, generated, args.borrows]), "name at least one table"),
        (not (args.corsac or args.prepare), "the tables need --corsac"),
        (listed and not (args.programs and args.data), "these tables need --programs and --data"),
        (args.borrows and not args.polonius, "--borrows needs --polonius"),
        (
            not all(map(borrows.functions, args.borrows)),
            "--borrows takes folders that have a folder of facts for each function",
        ),
        ((args.rmat or args.csv) and not args.cache, "--rmat and --csv need --cache"),
        (any(not 1 <= size <= 1600 for size in args.csv), "--csv takes from 1 to 1,600 MB"),
        (args.prepare and not (drawn and args.cache), "--prepare needs --cache, and --rmat or --patterns"),
    ]:
        if broken:
            parser.error(rule)
    packages = (["duckdb"] if tpch or args.csv else []) + (["numpy", "pyarrow"] if drawn else [])
    packages += ["scipy"] if args.rmat else []
    if missing := [package for package in packages if not importlib.util.find_spec(package)]:
        parser.error(f"these tables need more packages: pip install {' '.join(missing)}")
    try:
        suite = Suite.read(args.programs, args.data) if listed else Suite([])
        answers = suite.select(args.answers, args.inputs)
        gpu_tc = suite.on_graphs("tc", args.gpu_tc)
        gpu_sg = suite.on_graphs("sg", args.gpu_sg)
        scattered = suite.on_graphs("tc", args.scattered)
        shuffles = suite.named(args.shuffles)
        cpu = suite.named(args.cpu)
        twins = suite.named(args.dialects)
        cold = suite.named(args.cold)
        bounded = suite.named(args.budgets)
        shared = suite.named(args.workers)
        rmat = [Rmat.parse(text) for text in args.rmat]
        if drawn and args.cache:
            args.cache.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    if args.prepare:
        for job in rmat_jobs(rmat, args) if rmat else []:
            print(f"{job} is ready", file=sys.stderr)
        for pattern in patterns(args) if args.patterns else []:
            print(f"{pattern.job} is ready", file=sys.stderr)
        return 0

    corsac = Corsac(args.corsac, args.repeat, args.threads, args.timeout)
    baseline = Baseline(args.baseline, args.timeout) if args.baseline else None
    ascent = Ascent(args.ascent, args.threads, args.timeout) if args.ascent else None
    report = Report()
    report.paragraph(
        f"GPU: {hardware.gpu()}. CPU: {hardware.cpu()}, {args.threads} cores. Corsac's times are the median "
        f"`evaluate` of {args.repeat - 1} after a first, with `--compile wait`."
    )
    if answers:
        tables.answers(report, corsac, answers, args.device, "Answers")
    if gpu_tc:
        tables.gpu(report, corsac, baseline, gpu_tc, "Transitive closure on the GPU")
    if gpu_sg:
        tables.gpu(report, corsac, baseline, gpu_sg, "Same generation on the GPU")
    if scattered:
        tables.scattered(report, corsac, baseline, scattered, args.seed)
    if shuffles:
        tables.shuffles(report, corsac, shuffles, args.device, args.orders, args.seed)
    if args.chains:
        tables.chains(report, corsac, args.chains, args.device)
    if rmat:
        tables.answers(report, corsac, rmat_jobs(rmat, args), args.device, "R-MAT graphs")
    if cpu:
        tables.cpu(report, corsac, ascent, cpu)
    if twins:
        dialects.table(report, corsac, twins, args.device)
    if args.borrows:
        borrows.table(report, corsac, Polonius(args.polonius, args.timeout), args.borrows, args.device)
    if cold:
        startup_tables.cold(report, corsac, cold, args.device)
    if bounded:
        budgets.table(report, corsac, bounded, args.device, args.device_memory)
    if shared:
        workers.table(report, corsac, shared, args.device, args.teams)
    if args.closures:
        budgets.closures(report, corsac, args.closures, args.device, args.device_memory, args.seed)
    if args.small_jobs:
        startup_tables.small_jobs(report, corsac, args.device, args.seed)
    if args.large:
        scaling.table(report, corsac, args.device)
    if args.patterns:
        fusion_tables.patterns(report, corsac, patterns(args), args.device, args.copy_bandwidth)
    if args.csv:
        # Only this table and those of TPC-H need DuckDB to be installed.
        from comparison import loading

        loading.table(report, corsac, [size * 10**6 for size in args.csv], args.device, args.cache)
    if tpch:
        tpch_tables(report, corsac, args)
    return 1 if report.faults else 0


def rmat_jobs(wanted: list[Rmat], args: argparse.Namespace) -> Iterator[Job]:
    # Only this table needs SciPy to be installed.
    from comparison.rmat.cache import jobs

    return jobs(wanted, args.cache, args.seed, args.threads)


def patterns(args: argparse.Namespace) -> Iterator[Pattern]:
    # Only this table and that of R-MAT graphs need NumPy and PyArrow to be installed.
    from comparison.fusion.patterns import prepared

    with tempfile.TemporaryDirectory() as folder:
        yield from prepared(args.patterns, args.cache or Path(folder), args.seed, args.threads)


def tpch_tables(report: Report, corsac: Corsac, args: argparse.Namespace) -> None:
    # Only these tables need DuckDB to be installed.
    from comparison.tpch.tables import budgets, check, cold, fusion, large, warm

    for data in args.tpch_answers:
        runs = Runs(corsac, args.device, data)
        report.attempt(str(data), check, report, runs, args.queries, args.draws, args.jobs)
    for data in args.tpch_budgets:
        runs = Runs(corsac, args.device, data)
        report.attempt(str(data), budgets, report, runs, args.queries, args.device_memory)
    for table, folders in [
        (warm, args.tpch),
        (cold, args.tpch_cold),
        (fusion, args.tpch_fusion),
        (large, args.tpch_large),
    ]:
        for data in folders:
            report.attempt(str(data), table, report, Runs(corsac, args.device, data), args.queries)


if __name__ == "__main__":
    sys.exit(main())
