import pytest

import corsac

CLOSURE = """edge(x, y) -> int(x), int(y).
path(x, y) <- edge(x, y).
path(x, z) <- path(x, y), edge(y, z).
"""


@pytest.fixture
def graph():
    """The closure of 1 -> 2 -> 3, with `n` beside it, which never ends while there is a `seed`."""
    text = CLOSURE + "seed(x) -> int(x). n(x) <- seed(x). n(x + 1) <- n(x)."
    database = corsac.Database(corsac.Program(text, name="graph"), device="cpu")
    database.insert("edge", [(1, 2), (2, 3)])
    return database


@pytest.fixture
def endless(graph):
    graph.insert("seed", [(0,)])
    return graph


@pytest.fixture
def database_of():
    return lambda text, **options: corsac.Database(corsac.Program(text), **{"device": "cpu", **options})
