"""H2's PostgreSQL-protocol server, and sessions on its in-memory databases."""

import socket
import struct
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from testbed.server import HOST, free_port, wait_for

Message = tuple[bytes, bytes]  # Its type, and its body.


def receive(peer: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (part := peer.recv(size - len(data))):
            raise ConnectionResetError
        data += part
    return bytes(data)


def frame(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("!I", len(body) + 4) + body


class H2Error(Exception):
    """What H2 refused; its text ends in [CODE-BUILD]."""


@dataclass
class Result:
    columns: list[tuple[str, int]] = field(default_factory=list)  # Name and PostgreSQL type.
    rows: list[list[str | None]] = field(default_factory=list)
    count: int = 0


class Wire:
    """One logged-in connection to H2."""

    def __init__(self, port: int, database: str) -> None:
        self._socket = socket.create_connection((HOST, port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self._socket.makefile("rb")
        options = f"user\0sa\0database\0mem:{database}\0client_encoding\0UTF8\0\0".encode()
        self._socket.sendall(frame(b"", struct.pack("!I", 3 << 16) + options))
        self._read()
        self._socket.sendall(frame(b"p", b"sa\0"))
        self.greeting = self._until_ready()

    def close(self) -> None:
        self._input.close()
        self._socket.close()

    def exchange(self, statement: str) -> list[Message]:
        self._socket.sendall(frame(b"Q", statement.encode() + b"\0"))
        return self._until_ready()

    def _read(self) -> Message:
        # H2 sends its next message only once the last is acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        if not (header := self._input.read(5)):
            raise ConnectionResetError
        return header[:1], self._input.read(int.from_bytes(header[1:], "big") - 4)

    def _until_ready(self) -> list[Message]:
        messages = [self._read()]
        while messages[-1][0] != b"Z":
            messages.append(self._read())
        return messages


class Database:
    """A login puts the whole database in PostgreSQL mode, so no statement runs beside one."""

    def __init__(self, port: int, name: str, mode: str) -> None:
        self.port, self.name, self.mode = port, name, mode
        self._gate = threading.Condition()
        self._running = 0
        self._logins = 0

    def log_in(self) -> Wire:
        with self._gate:
            self._logins += 1
            # A statement that takes longer is waiting for a lock, and has been parsed.
            self._gate.wait_for(lambda: self._running == 0, timeout=2)
            wire = Wire(self.port, self.name)
            wire.exchange(f"SET MODE {self.mode}; SET DEFAULT_NULL_ORDERING {self._nulls()}")
            self._logins -= 1
            self._gate.notify_all()
        return wire

    @contextmanager
    def statement(self) -> Iterator[None]:
        with self._gate:
            self._gate.wait_for(lambda: self._logins == 0)
            self._running += 1
        try:
            yield
        finally:
            with self._gate:
                self._running -= 1
                self._gate.notify_all()

    def _nulls(self) -> str:
        return "HIGH" if self.mode == "Oracle" else "LOW"


class Session:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.wire = database.log_in()
        self.run("SET LOCK_TIMEOUT 20000; SET NON_KEYWORDS VALUE")

    def exchange(self, statement: str) -> list[Message]:
        with self.database.statement():
            return self.wire.exchange(statement)

    def run(self, statement: str) -> Result:
        result = Result()
        for kind, body in self.exchange(statement):
            if kind == b"E":
                fields = {part[:1]: part[1:] for part in body.split(b"\0")}
                raise H2Error(fields[b"M"].decode(errors="replace"))
            if kind == b"T":
                result.columns = _columns(body)
            elif kind == b"D":
                result.rows.append(_values(body))
            elif kind == b"C" and (last := body[:-1].split()[-1]).isdigit():
                result.count = int(last)
        return result


class Engine:
    def __init__(self) -> None:
        self._port = free_port()
        self._databases: dict[str, Database] = {}
        self._lock = threading.Lock()
        self.process = subprocess.Popen(
            [
                *("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx768m"),
                *("-Duser.timezone=UTC", f"-Dh2.bindAddress={HOST}"),
                *("-cp", "/usr/share/java/h2.jar", "org.h2.tools.Server"),
                *("-pg", "-pgPort", str(self._port), "-ifNotExists"),
            ],
            stdout=subprocess.DEVNULL,
        )

    def wait(self) -> None:
        def listens() -> bool:
            with socket.socket() as probe:
                return probe.connect_ex((HOST, self._port)) == 0

        wait_for(listens, "H2")

    def database(self, name: str, mode: str, settings: str = "") -> Database:
        """Made through a link, since a login would have H2 fold all names to lower case."""
        with self._lock:
            if name not in self._databases:
                url = f"jdbc:h2:mem:{name};DB_CLOSE_DELAY=-1;MODE=PostgreSQL{settings}"
                wire = Wire(self._port, "_maker")
                wire.exchange(f"CALL LINK_SCHEMA('none', '', '{url}', 'SA', 'sa', 'NONE')")
                wire.close()
                self._databases[name] = Database(self._port, name, mode)
            return self._databases[name]


def _columns(body: bytes) -> list[tuple[str, int]]:
    columns, rest = [], body[2:]
    while rest:
        name, _, rest = rest.partition(b"\0")
        columns.append((name.decode(), int.from_bytes(rest[6:10], "big")))
        rest = rest[18:]
    return columns


def _values(body: bytes) -> list[str | None]:
    values: list[str | None] = []
    at = 2
    while at < len(body):
        (size,) = struct.unpack_from("!i", body, at)
        values.append(None if size < 0 else body[at + 4 : at + 4 + size].decode())
        at += 4 + max(size, 0)
    return values
