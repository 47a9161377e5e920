import subprocess
import sys
from datetime import datetime
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import corsac

ALL_TYPES = "p(i, f, b, s, d, t) -> int(i), float(f), boolean(b), string(s), decimal(d), datetime(t)."
ROWS = [
    (1, 0.5, True, "a string too long for a view", Decimal("19.9"), datetime(1969, 7, 20, 20, 17)),
    (2, -1.0, False, "", Decimal("-0.01"), datetime(2024, 2, 29, 0, 0, 0, 1)),
]
TABLE = pa.table(dict(zip("ifbsdt", map(list, zip(*ROWS, strict=True)), strict=True)))

# How each library takes a table, and gives it as tuples.
LIBRARIES = {
    "pyarrow": (pa.table, lambda table: [tuple(row.values()) for row in table.to_pylist()]),
    "pandas": (pd.DataFrame.from_arrow, lambda frame: list(frame.itertuples(index=False))),
    "polars": (pl.DataFrame, pl.DataFrame.rows),
    "duckdb": (duckdb.from_arrow, lambda relation: relation.fetchall()),
}


@pytest.mark.parametrize("rows", [0, 2])
@pytest.mark.parametrize("library", LIBRARIES)
def test_every_type_goes_in_and_out(database_of, library, rows):
    take, tuples = LIBRARIES[library]
    database = database_of(ALL_TYPES)
    database.insert("p", take(TABLE[:rows]))
    database.evaluate("p")
    assert list(database.read("p")) == tuples(take(database.read("p"))) == ROWS[:rows]


def test_many_rows_go_from_one_database_to_another(database_of):
    first, second = (database_of("p(x) -> int(x).") for _ in range(2))
    first.insert("p", pl.Series(range(300_000)))
    rows = first.query("p(x)")
    second.commit(corsac.Transaction().insert("p", rows).retract("p", pa.array(range(1, 299_999))))
    assert list(second.query("p(x)")) == [(0,), (299_999,)]
    assert pa.table(rows)["x"].to_pylist() == list(range(300_000))


def test_a_slice_with_only_the_array_interface(database_of):
    class Batch:
        def __arrow_c_array__(self):
            return TABLE.to_batches()[0].to_struct_array()[1:].__arrow_c_array__()

    database = database_of(ALL_TYPES)
    database.insert("p", Batch())
    assert list(database.query("p(i, f, b, s, d, t)")) == ROWS[1:]


def test_columns_go_by_name(graph):
    graph.insert("edge", pl.DataFrame({"note": pl.Series([None], dtype=pl.String), "y": [4], "x": [3]}))
    assert list(graph.query("edge(3, y)")) == [(4,)]


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([9, 2, 4]),
        pd.Index(["a", "b", "c"], name="label"),
        pd.Index(["a", 1, None]),
        pd.MultiIndex.from_tuples([(1, 1), (1, 2), (2, 1)]),
    ],
)
def test_a_pandas_index_is_left_out(graph, index):
    graph.insert("edge", pd.DataFrame([(3, 4), (4, 5), (5, 6)], index=index, columns=["from", "to"]))
    assert len(graph.query("path(1, y)")) == 5


def test_an_index_that_pyarrow_has_stored_is_left_out(graph):
    graph.insert("edge", pa.table(pd.DataFrame({"a": [3, 4, 5], "b": [4, 5, 6]}, index=[9, 2, 4])))
    assert len(graph.query("path(1, y)")) == 5


def failing_stream():
    def batches():
        yield pa.record_batch({"x": [3], "y": [4]})
        raise OSError("the source is gone")

    return pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64(), "y": pa.int64()}), batches())


@pytest.mark.parametrize(
    "table",
    [
        pa.table({"x": [3, None], "y": [4, 5]}),
        pa.table({"x": [[3]], "y": [4]}),
        pa.table({"x": [3]}),
        pa.array([{"x": 3, "y": 4}, None]),
        failing_stream(),
    ],
)
def test_a_bad_table_adds_nothing(graph, table):
    with pytest.raises(corsac.DataError):
        graph.insert("edge", table)
    assert len(graph.query("edge(x, y)")) == 2


@pytest.mark.parametrize("method", ["__arrow_c_stream__", "__arrow_c_array__"])
def test_used_capsules_are_refused(graph, method):
    capsules = getattr(pa.record_batch({"x": [3], "y": [4]}), method)()
    table = type("Table", (), {method: lambda self: capsules})()
    graph.insert("edge", table)
    with pytest.raises(corsac.DataError):
        graph.insert("edge", table)


def test_no_library_is_imported():
    script = """import corsac, sys
database = corsac.Database(corsac.Program("p(x) -> int(x)."))
database.insert("p", {(1,)})
database.insert("p", database.query("p(x)"))
assert not {"numpy", "pandas", "polars", "pyarrow", "duckdb"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)
