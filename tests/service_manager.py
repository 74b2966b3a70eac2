"""Stands where systemd would. The fields of its messages are those of sd_notify(3)."""

import socket
import uuid
from contextlib import suppress

from serving import PATIENCE_SECONDS

WATCHED = {"WATCHDOG_USEC": "100000"}
SIGN_OF_LIFE = {"WATCHDOG": "1"}


class Manager(socket.socket):
    """A server with its `env` reports to it. With no path, its address is abstract."""

    def __init__(self, path=None):
        super().__init__(socket.AF_UNIX, socket.SOCK_DGRAM)
        name = f"takt-test-{uuid.uuid4()}"
        self.bind(str(path or f"\0{name}"))
        self.settimeout(PATIENCE_SECONDS)
        self.env = {"NOTIFY_SOCKET": str(path or f"@{name}")}

    def next_message(self):
        return dict(line.split("=", 1) for line in self.recv(4096).decode().splitlines())

    def unread_messages(self):
        messages = []
        self.setblocking(False)
        with suppress(BlockingIOError):
            while True:
                messages.append(self.next_message())
        self.settimeout(PATIENCE_SECONDS)
        return messages
