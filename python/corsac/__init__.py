"""A Datalog and LogiQL engine that runs on NVIDIA GPUs, and on all CPU cores where there is none.

>>> import corsac
>>> rules = "edge(x, y) -> int(x), int(y). path(x, y) <- edge(x, y). path(x, z) <- path(x, y), edge(y, z)."
>>> database = corsac.Database(corsac.Program(rules))
>>> database.insert("edge", [(1, 2), (2, 3)])
>>> list(database.query("path(start[], y)", start=1))
[(2,), (3,)]
"""

from ._errors import (
    CancelledError,
    DataError,
    DeviceError,
    Error,
    InternalError,
    IoError,
    OutOfMemoryError,
    ProgramError,
    TimedOutError,
    UsageError,
)
from ._native import Database, Entity, Program, Proof, Rows, Transaction, __version__, devices
from ._records import Change, Changes, DeviceInfo, Place, Predicate, Progress, Report, Step

__all__ = [
    "CancelledError",
    "Change",
    "Changes",
    "DataError",
    "Database",
    "DeviceError",
    "DeviceInfo",
    "Entity",
    "Error",
    "InternalError",
    "IoError",
    "OutOfMemoryError",
    "Place",
    "Predicate",
    "Program",
    "ProgramError",
    "Progress",
    "Proof",
    "Report",
    "Rows",
    "Step",
    "TimedOutError",
    "Transaction",
    "UsageError",
    "__version__",
    "devices",
]
