"""One exception for each thing that can be at fault."""


class Error(Exception):
    """A failure, whose message says what happened and what to change."""


class ProgramError(Error):
    """The text of a program, a query or a transaction has mistakes. The message shows each of them."""


class DataError(Error):
    """A bad row or file, two values for one key, a broken constraint, or a total that overflows."""


class UsageError(Error):
    """The call is at fault: it names an unknown predicate, say, or asks for results before they exist."""


class IoError(Error):
    """A file could not be read or written. The `__cause__` is the `OSError`."""


class OutOfMemoryError(Error):
    """The work needs more memory than the device has or the options allow."""


class TimedOutError(Error):
    """The work took longer than the database's `timeout`."""


class CancelledError(Error):
    """`Database.cancel` stopped the call."""


class DeviceError(Error):
    """The device is missing, or it failed."""


class InternalError(Error):
    """A bug in Corsac."""


# Tracebacks and pickles should have the public names.
for _class in (Error, *Error.__subclasses__()):
    _class.__module__ = "corsac"
