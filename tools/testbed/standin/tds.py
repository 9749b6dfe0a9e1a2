"""As much of SQL Server's protocol as FreeTDS uses: TLS, a login, batches and prepared calls."""

import re
import socket
import ssl
import struct
from collections.abc import Iterator
from pathlib import Path

from testbed.h2 import PASSWORD
from testbed.standin import tokens
from testbed.standin.engine import Engine, Result, receive
from testbed.standin.instance import Instance, SqlError
from testbed.standin.tsql import Connection

BATCH, CALL, RESPONSE, CANCEL, PRELOGIN = 0x01, 0x03, 0x04, 0x06, 0x12
ENCRYPTION_UNSUPPORTED, ENCRYPTION_REQUIRED = 2, 3
PACKET_BYTES = 4088

# What a call runs, with which values, and the tokens of its output parameters.
Call = tuple[str, list[tokens.Parameter], bytes]


class Channel:
    """Messages in packets; after `encrypt`, inside TLS."""

    def __init__(self, client: socket.socket) -> None:
        self._client = client
        self._tls: ssl.SSLObject | None = None
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()

    def encrypt(self, context: ssl.SSLContext) -> None:
        """The handshake itself travels in packets."""
        tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        while tls.version() is None:
            self._incoming.write(self.read()[1])
            try:
                tls.do_handshake()
            except ssl.SSLWantReadError:
                pass
            finally:
                self.write(self._outgoing.read(), PRELOGIN)
        self._tls = tls

    def read(self) -> tuple[int, bytes]:
        parts = []
        while True:
            kind, status, size = struct.unpack("!BBH4x", self._receive(8))
            parts.append(self._receive(size - 8))
            if status & 1:
                return kind, b"".join(parts)

    def write(self, data: bytes, kind: int = RESPONSE) -> None:
        for at in range(0, len(data), PACKET_BYTES):
            part = data[at : at + PACKET_BYTES]
            packet = struct.pack("!BBH4x", kind, at + len(part) == len(data), len(part) + 8) + part
            if self._tls:
                self._tls.write(packet)
                packet = self._outgoing.read()
            self._client.sendall(packet)

    def _receive(self, size: int) -> bytes:
        if not self._tls:
            return receive(self._client, size)
        data = b""
        while len(data) < size:
            try:
                data += self._tls.read(size - len(data)) or receive(self._client, 1)
            except ssl.SSLWantReadError:
                self._incoming.write(self._client.recv(65536) or receive(self._client, 1))
        return data


class Front:
    def __init__(self, engine: Engine, folder: Path) -> None:
        self.instance = Instance(engine)
        self.context = None
        if (folder / "certificate.pem").exists():
            self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.context.maximum_version = ssl.TLSVersion.TLSv1_2
            self.context.load_cert_chain(folder / "certificate.pem", folder / "key.pem")

    def serve(self, client: socket.socket) -> None:
        channel = Channel(client)
        channel.read()
        encryption = ENCRYPTION_REQUIRED if self.context else ENCRYPTION_UNSUPPORTED
        options = struct.pack("!BHHBHHB", 0, 11, 6, 1, 17, 1, 0xFF)
        channel.write(options + bytes([13, 0, 0, 0, 0, 0, encryption]))
        if self.context:
            channel.encrypt(self.context)
        try:
            connection = self._log_in(channel.read()[1], client)
        except SqlError as error:
            channel.write(tokens.error(*error.args) + tokens.done(tokens.DONE, tokens.FAILED))
            return
        try:
            channel.write(tokens.welcome())
            Requests(channel, connection).serve()
        finally:
            connection.close()

    def _log_in(self, login: bytes, client: socket.socket) -> Connection:
        def field(number: int) -> bytes:
            at, length = struct.unpack_from("<HH", login, 36 + 4 * number)
            return login[at : at + 2 * length]

        password = bytes((byte ^ 0xA5) >> 4 | (byte ^ 0xA5) << 4 & 0xFF for byte in field(2))
        user, program, database = (field(number).decode("utf-16-le") for number in (1, 3, 8))
        if password.decode("utf-16-le") != self.instance.passwords.get(user, PASSWORD):
            raise SqlError(18456, f"Login failed for user '{user}'.")
        return Connection(self.instance, database or "master", user, program, client)


class Requests:
    def __init__(self, channel: Channel, connection: Connection) -> None:
        self.channel, self.connection = channel, connection
        self.prepared: list[tuple[str, str]] = []  # A statement and its parameters.

    def serve(self) -> None:
        while True:
            kind, body = self.channel.read()
            self.connection.database.requests += 1
            body = body[int.from_bytes(body[:4], "little") :]
            if kind == CANCEL:
                self.channel.write(tokens.done(tokens.DONE, tokens.CANCELLED))
            elif kind == BATCH:
                self.channel.write(self._batch(body.decode("utf-16-le")))
            else:
                self.channel.write(self._calls(body))

    def _batch(self, text: str) -> bytes:
        *first, last = list(self._run(text, [])) or [(b"", 0, 0)]
        parts = [
            data + tokens.done(tokens.DONE, status | tokens.MORE, n) for data, status, n in first
        ]
        return b"".join(parts) + last[0] + tokens.done(tokens.DONE, *last[1:])

    def _calls(self, body: bytes) -> bytes:
        calls = [self._statement_of(*call) for call in tokens.Calls(body).read_all()]
        inserted = self._insert_at_once(calls)
        parts = []
        for number, (text, values, output) in enumerate(calls, 1):
            failed = 0
            for data, status, count in (
                [(b"", tokens.COUNTED, 1)] if inserted else self._run(text, values)
            ):
                parts.append(
                    data + tokens.done(tokens.DONE_IN_PROCEDURE, status | tokens.MORE, count)
                )
                failed |= status & tokens.FAILED
            more = tokens.MORE if number < len(calls) else 0
            parts.append(
                b"\x79" + bytes(4) + output + tokens.done(tokens.DONE_PROCEDURE, more | failed)
            )
        return b"".join(parts)

    def _insert_at_once(self, calls: list[Call]) -> bool:
        """For speed, an array of rows is first tried as one statement."""
        text = calls[0][0]
        if len(calls) == 1 or not text.startswith("INSERT"):
            return False
        width = len(calls[0][1])
        rows = (
            ",".join(f"@P{row * width + n + 1}" for n in range(width)) for row in range(len(calls))
        )
        statement = f"{text.rpartition(' VALUES ')[0]} VALUES ({'),('.join(rows)})"
        try:
            list(
                self.connection.run(statement, [value for call in calls for value in call[1]], text)
            )
        except SqlError:
            return False
        return True

    def _statement_of(self, procedure: str, parameters: list[tokens.Parameter]) -> Call:
        if procedure == "sp_executesql":
            return str(parameters[0]), parameters[2:], b""
        if procedure == "sp_execute":
            text, declared = self.prepared[int(str(parameters[0])) - 1]
            return text, _as_declared(declared, parameters[1:]), b""
        if procedure == "sp_unprepare":
            return "", [], b""
        self.prepared.append((str(parameters[2]), str(parameters[1])))
        output = tokens.returned(len(self.prepared))
        if procedure == "sp_prepare":
            return "", [], output
        return str(parameters[2]), _as_declared(str(parameters[1]), parameters[3:]), output

    def _run(self, text: str, values: list[tokens.Parameter]) -> Iterator[tuple[bytes, int, int]]:
        """For each statement: its tokens, its status and its count. A failure ends the batch."""
        try:
            for result in self.connection.run(text, values):
                yield _tokens_of(result)
        except SqlError as error:
            yield tokens.error(*error.args), tokens.FAILED, 0


def _as_declared(declared: str, values: list[tokens.Parameter]) -> list[tokens.Parameter]:
    """SQL Server silently cuts a value to the length that its parameter was prepared with."""
    lengths = dict(re.findall(r"@P(\d+) N?VAR\w+\((\d+)\)", declared, re.IGNORECASE))
    return [
        value[: int(lengths[str(n)])]
        if str(n) in lengths and isinstance(value, str | bytes)
        else value
        for n, value in enumerate(values, 1)
    ]


def _tokens_of(result: Result | None) -> tuple[bytes, int, int]:
    if result is None:
        return b"", 0, 0
    if result.columns:
        return tokens.rows(result), tokens.COUNTED, len(result.rows)
    return b"", tokens.COUNTED, result.count
