from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import corsac

WIDEST = Decimal("-999999999999999999.999999999999999999")
NOON = datetime(2024, 2, 29, 12)


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        ("int", -(2**63), -(2**63)),
        ("int", np.uint8(7), 7),
        ("float", 1.5, 1.5),
        ("float", 2, 2.0),
        ("float", float("inf"), float("inf")),
        ("float", np.float32(0.5), 0.5),
        ("boolean", True, True),
        ("boolean", np.False_, False),
        ("string", "né\N{FOX FACE}", "né\N{FOX FACE}"),
        ("string", np.str_("a"), "a"),
        ("decimal", WIDEST, WIDEST),
        ("decimal", Decimal("1E+3"), Decimal(1000)),
        ("decimal", Decimal("0.5" + "0" * 60), Decimal("0.5")),
        ("decimal", Decimal("0E+999999"), Decimal(0)),
        ("decimal", 3, Decimal(3)),
        ("datetime", datetime.min, datetime.min),
        ("datetime", datetime.max, datetime.max),
        ("datetime", NOON.replace(tzinfo=UTC), NOON),
        ("datetime", NOON.replace(hour=14, tzinfo=timezone(timedelta(hours=2))), NOON),
        ("datetime", date(1969, 7, 20), datetime(1969, 7, 20)),
        ("datetime", np.datetime64("2024-02-29T12", "ns"), NOON),
        ("datetime", np.datetime64("2024-02"), datetime(2024, 2, 1)),
        ("datetime", pd.Timestamp(NOON).as_unit("ns"), NOON),
    ],
)
def test_a_value_comes_back(database_of, kind, given, expected):
    database = database_of(f"p(x) -> {kind}(x).")
    database.insert("p", [(given,)])
    [(found,)] = database.query("p(x)")
    assert (found, type(found)) == (expected, type(expected))
    assert database.why("p", (given,)).steps[0].row == (expected,)


@pytest.mark.parametrize(
    ("kind", "given"),
    [
        ("int", 2**63),
        ("int", True),
        ("int", 1.0),
        ("int", "1"),
        ("int", None),
        ("int", pd.NA),
        ("int", np.timedelta64(1, "ns")),
        ("float", float("nan")),
        ("string", "\ud800"),
        ("string", b"bytes"),
        ("decimal", Decimal("NaN")),
        ("decimal", Decimal("1E+18")),
        ("decimal", Decimal("1E-19")),
        ("decimal", Decimal("1E+999999999")),
        ("datetime", datetime.min.replace(tzinfo=timezone(timedelta(hours=1)))),
        ("datetime", pd.NaT),
        ("datetime", pd.Timestamp(1)),
        ("datetime", np.datetime64(1, "ns")),
        ("datetime", np.datetime64("NaT", "s")),
        ("datetime", np.datetime64("10000-01-01")),
    ],
    ids=ascii,
)
def test_a_bad_value_is_refused(database_of, kind, given):
    with pytest.raises(corsac.DataError, match="cannot insert row 1 into `p`"):
        database_of(f"p(x) -> {kind}(x).").insert("p", [(given,)])


def test_rows_may_be_any_sequences_from_any_iterable(graph):
    graph.insert("edge", ([x, x + 1] for x in [3, 4]))
    graph.insert("edge", np.array([[5, 6]]))
    graph.insert("edge", {(6, 7)})
    graph.insert("edge", [])
    assert len(graph.query("path(1, y)")) == 6


@pytest.mark.parametrize("facts", [[1, 2], ["ab"], [b"ab"], [{1, 2}], [{1: 2, 3: 4}], {"x": [1]}, "ab", None])
def test_what_is_no_row_is_refused(graph, facts):
    with pytest.raises(TypeError):
        graph.insert("edge", facts)


def test_a_failed_insert_adds_nothing(graph):
    with pytest.raises(corsac.DataError, match="row 2"):
        graph.insert("edge", [(3, 4), (5,)])
    with pytest.raises(ZeroDivisionError):
        graph.insert("edge", ((9, 1 // x) for x in [1, 0]))
    assert len(graph.query("edge(x, y)")) == 2


def test_entities_can_be_compared_and_asked_about(database_of):
    database = database_of(
        "box(b) -> . boxed[x] = b -> int(x), box(b). lang:constructor(`boxed)."
        "n(1). n(2). box(b), boxed[x] = b <- n(x)."
    )
    boxes = dict(database.query("boxed[x] = b"))
    assert isinstance(boxes[1], corsac.Entity) and boxes[1] != boxes[2]
    assert {box for (box,) in database.query("box(b)")} == set(boxes.values())
    assert database.why("box", (boxes[1],))
