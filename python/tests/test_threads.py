import gc
import itertools
import os
import signal
import statistics
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import corsac
from corsac import Transaction

LONG_CALLS = {
    "evaluate": lambda database: database.evaluate("n"),
    "query": lambda database: database.query("_[] += 1 <- n(_)."),
    "commit": lambda database: database.commit(Transaction().insert("edge", [(3, 4)])),
    "why": lambda database: database.why("n", (-1,)),
    "analyze": lambda database: database.analyze("n"),
}
each_long_call = pytest.mark.parametrize("call", LONG_CALLS.values(), ids=LONG_CALLS)


def assert_intact(database):
    assert list(database.query("path(1, y)")) == [(2,), (3,)]


@contextmanager
def interrupted():
    """The signal comes from a Python thread, which can only send it if the call lets go of the GIL."""
    # A shell has the jobs that it starts in the background ignore the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT])
    start = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)
    assert time.monotonic() - start < 1


@contextmanager
def running(database):
    """Has another thread evaluate without end, and then cancels that."""
    has_begun = threading.Event()
    database.on_progress(lambda _: has_begun.set())
    with ThreadPoolExecutor() as pool:
        future = pool.submit(database.evaluate, "n")
        assert has_begun.wait(30)
        try:
            yield
        finally:
            database.cancel()
        assert isinstance(future.exception(), corsac.CancelledError)


@each_long_call
def test_ctrl_c_stops_a_call(endless, call):
    with interrupted():
        call(endless)
    assert_intact(endless)


def test_ctrl_c_stops_the_conversion_of_rows(graph):
    with interrupted():
        graph.insert("edge", itertools.repeat((3, 4), 30_000_000))
    assert_intact(graph)


def test_ctrl_c_leaves_a_call_that_cannot_stop(graph, tmp_path):
    os.mkfifo(pipe := tmp_path / "edge.csv")
    with interrupted():
        graph.load_file("edge", pipe)
    pipe.write_text("")
    assert_intact(graph)


def test_ctrl_c_withdraws_a_waiting_call_and_spares_the_running_one(endless):
    with running(endless), interrupted():
        endless.insert("edge", [(3, 4)])
    assert_intact(endless)


def test_cancel_affects_only_the_running_call(endless):
    with running(endless):
        pass
    endless.cancel()
    assert_intact(endless)


@each_long_call
def test_a_hook_that_raises_cancels_the_call(endless, call):
    seen, mine = [], LookupError()

    def hook(progress):
        seen.append((threading.current_thread(), progress.device))
        if len(seen) == 2:
            raise mine

    endless.on_progress(hook)
    with pytest.raises(LookupError) as caught:
        call(endless)
    assert caught.value is mine
    assert seen == [(threading.current_thread(), "cpu")] * 2
    endless.on_progress(None)
    assert_intact(endless)


def test_a_hook_may_cancel_but_not_call(endless):
    endless.on_progress(lambda _: endless.cancel())
    with pytest.raises(corsac.CancelledError):
        endless.evaluate()
    endless.on_progress(lambda _: endless.count("edge"))
    with pytest.raises(corsac.UsageError, match="hook"):
        endless.evaluate()
    endless.on_progress(None)
    assert_intact(endless)


def test_a_database_that_its_hook_holds_is_collected(database_of):
    database = database_of("p(1).")
    database.on_progress(lambda _, held=database: held.cancel())
    reference = weakref.ref(database)
    del database
    gc.collect()
    assert reference() is None


def test_threads_share_a_database_and_a_transaction(graph):
    shared = Transaction()

    def work(thread):
        for x in range(1000 * thread, 1000 * thread + 50):
            graph.commit(shared.insert("edge", [(x, -x)]))
            assert list(graph.query("path(x[], y)", x=x)) == [(-x,)]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(1, 9)))
    assert graph.count("path") == 3 + 8 * 50


def test_a_commit_and_a_query_are_quick(graph):
    def seconds(x):
        start = time.perf_counter()
        graph.commit(Transaction().insert("edge", [(x, -x)]))
        list(graph.query("path(x[], y)", x=x))
        return time.perf_counter() - start

    # The quickest tenth, since the machine may be busy.
    assert statistics.quantiles(map(seconds, range(10, 1000)), n=10)[0] < 1e-3


@pytest.mark.parametrize(
    "ending",
    [
        "threading.Thread(target=database.evaluate, daemon=True).start(); time.sleep(0.1)",
        """if os.fork() == 0:
    try:
        database.warnings()
    except corsac.UsageError:
        del database
        os._exit(0)
    os._exit(1)
assert os.wait()[1] == 0""",
    ],
    ids=["exit during a call", "fork"],
)
def test_a_process_does_not_hang(ending):
    script = f"""import corsac, os, threading, time
database = corsac.Database(corsac.Program("n(0). n(x + 1) <- n(x)."), device="cpu")
{ending}"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=30)
