"""DuckDB, over a folder of the Parquet files that tpchgen-cli writes."""

import statistics
import sys
import time
from decimal import Decimal
from pathlib import Path

import duckdb

from comparison.engines import RunError, execute
from comparison.tpch.answers import Row
from comparison.tpch.queries import Query

TABLES = ["region", "nation", "part", "supplier", "partsupp", "customer", "orders", "lineitem"]
SUPPLIERS_PER_SCALE = 10_000

PROCESS = "import duckdb, sys; print(duckdb.connect().execute(sys.argv[1]).fetchall())"


class DuckDB:
    version = duckdb.__version__

    def __init__(self, folder: Path, threads: int, *, in_memory: bool) -> None:
        """Copies the tables into memory, or else reads the files for each query."""
        self.folder = folder
        self.threads = threads
        self.connection = duckdb.connect()
        self.rows(self.setup("table" if in_memory else "view"))
        self.scale = Decimal(str(self.rows("select count(*) from supplier")[0][0])) / SUPPLIERS_PER_SCALE

    def setup(self, kind: str) -> str:
        """The SQL that makes each file a table or a view."""
        sql = f"set threads = {self.threads};"
        for table in TABLES:
            path = str(self.folder / f"{table}.parquet").replace("'", "''")
            sql += f"create {kind} {table} as from read_parquet('{path}');"
        return sql

    def rows(self, sql: str) -> list[Row]:
        """Several threads may call this at once."""
        try:
            with self.connection.cursor() as cursor:
                return cursor.execute(sql).fetchall()
        except duckdb.Error as error:
            raise RunError(f"DuckDB: {error}") from None

    def answer(self, query: Query) -> list[Row]:
        """The rows of `answer`. Where SQL sums no rows and gives one NULL, LogiQL gives no row."""
        rows = self.rows(query.sql(self.scale))
        return [(position, *row) for position, row in enumerate(rows) if row != (None,)]

    def milliseconds(self, query: Query, runs: int) -> float:
        """The median time from the SQL text to the last row."""
        sql, times = query.sql(self.scale), []
        for _ in range(runs):
            start = time.perf_counter()
            self.rows(sql)
            times.append((time.perf_counter() - start) * 1000)
        return statistics.median(times)

    def process_milliseconds(self, query: Query, timeout: float) -> float:
        """The time of a new Python process that runs the query on the files and prints its rows."""
        start = time.perf_counter()
        execute([sys.executable, "-c", PROCESS, self.setup("view") + query.sql(self.scale)], timeout)
        return (time.perf_counter() - start) * 1000
