"""Fills folders of generated data that are kept between runs."""

import fcntl
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes a folder, and waits for any other process that is filling it."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def whole(file: Path) -> Iterator[Path]:
    draft = file.with_suffix(".draft")
    yield draft
    draft.replace(file)


@contextmanager
def timed(done: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{done} in {time.perf_counter() - start:.1f} s", file=sys.stderr, flush=True)
