"""TPC-H: `queries` and `parameters` say what to run, `runs` and `peer` run it in Corsac and DuckDB, `answers`
compares their rows, and `tables` fills a report."""
