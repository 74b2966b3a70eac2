from enum import IntEnum


class Status(IntEnum):
    ARGUMENT = 1
    IO = 2
    FORMAT = 3
    UNSUPPORTED = 4
    BUDGET = 5
    CONTEXT = 6
    TEMPLATE = 7
    LIMIT = 8
    BUSY = 9
    TIMEOUT = 10
    CANCELLED = 11
    NUMERIC = 12
    SYSTEM = 13
    DEADLINE = 14
    CHECK = 15
    DEVICE = 16


class Error(Exception):
    """The library refused or failed a call. Unless a GPU was lost, everything is still usable."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(status, message)
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return self.message
