"""Just enough of MongoDB's wire protocol to set a server up, since mongod comes with no shell."""

import socket
import struct
from collections.abc import Mapping

from testbed.programs import TestbedError

OP_MSG = 2013
OK = b"\x01ok\x00" + struct.pack("<d", 1)


def admin_command(connection: socket.socket, command: Mapping[str, object]) -> bytes:
    """Runs a command in the admin database and returns its reply, still encoded."""
    body = struct.pack("<IB", 0, 0) + _document({**command, "$db": "admin"})
    connection.sendall(struct.pack("<iiii", 16 + len(body), 1, 0, OP_MSG) + body)
    with connection.makefile("rb") as stream:
        (length,) = struct.unpack("<i", stream.read(4))
        reply = stream.read(length - 4)
    if OK not in reply:
        raise TestbedError(f"MongoDB refused {next(iter(command))}: {reply!r}")
    return reply


def element(name: str, value: object) -> bytes:
    """One field of a BSON document."""
    match value:
        case bool():
            kind, data = 0x08, bytes([value])
        case int():
            kind, data = 0x10, struct.pack("<i", value)
        case str():
            kind, data = 0x02, struct.pack("<i", len(value.encode()) + 1) + value.encode() + b"\0"
        case list():
            kind, data = 0x04, _document({str(i): item for i, item in enumerate(value)})
        case dict():
            kind, data = 0x03, _document(value)
        case _:
            raise TypeError(f"cannot encode {value!r}")
    return bytes([kind]) + name.encode() + b"\0" + data


def _document(fields: Mapping[str, object]) -> bytes:
    body = b"".join(element(name, value) for name, value in fields.items())
    return struct.pack("<i", len(body) + 5) + body + b"\0"
