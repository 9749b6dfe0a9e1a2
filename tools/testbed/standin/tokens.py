"""The bytes of TDS 7.4: the tokens of a response, and the parameters of a call."""

import io
import re
import struct
from decimal import Decimal

from testbed.standin.engine import Result

COLLATION = bytes.fromhex("0904d00034")
MORE, FAILED, COUNTED, CANCELLED = 0x01, 0x02, 0x10, 0x20
DONE, DONE_PROCEDURE, DONE_IN_PROCEDURE = 0xFD, 0xFE, 0xFF
UNLIMITED = 0xFFFF
# Longer values make their column (max), so that both ways of fetching are used.
SHORT = 200

BOOLEAN, BYTEA, NUMERIC, TIMESTAMPTZ = 16, 17, 1700, 1184
# By PostgreSQL's number for a type: TDS's, and the layout of a value.
FIXED = {21: (0x26, "<h"), 23: (0x26, "<i"), 20: (0x26, "<q"), 700: (0x6D, "<f"), 701: (0x6D, "<d")}

PROCEDURES = {
    10: "sp_executesql",
    11: "sp_prepare",
    12: "sp_execute",
    13: "sp_prepexec",
    15: "sp_unprepare",
}

Parameter = None | int | float | str | bytes


def wide(text: str) -> bytes:
    return text.encode("utf-16-le")


def done(kind: int, status: int, count: int = 0) -> bytes:
    return struct.pack("<BHHQ", kind, status, 0, count)


def error(number: int, message: str) -> bytes:
    text = wide(message[:1000])
    body = struct.pack("<IBBH", number, 1, 16, len(text) // 2) + text + bytes(6)
    return _token(0xAA, body)


def welcome() -> bytes:
    collation = _token(0xE3, b"\x07\x05" + COLLATION + b"\0")
    login = b"\x01\x74\0\0\x04" + _name("Microsoft SQL Server") + b"\x0d\0\0\0"
    return collation + _token(0xAD, login) + done(DONE, 0)


def returned(handle: int) -> bytes:
    return b"\xac\0\0\0\x01" + bytes(6) + b"\x26\x04\x04" + struct.pack("<i", handle)


def rows(result: Result) -> bytes:
    header = struct.pack("<BH", 0x81, len(result.columns))
    columns = []
    for index, (name, kind) in enumerate(result.columns):
        described, values = _column(kind, [row[index] for row in result.rows])
        header += struct.pack("<IH", 0, 1) + described + _name(name[:128])
        columns.append(values)
    return header + b"".join(b"\xd1" + b"".join(row) for row in zip(*columns, strict=True))


def _token(kind: int, body: bytes) -> bytes:
    return struct.pack("<BH", kind, len(body)) + body


def _name(text: str) -> bytes:
    return bytes([len(wide(text)) // 2]) + wide(text)


def _counted(data: bytes) -> bytes:
    return bytes([len(data)]) + data


def _column(kind: int, texts: list[str | None]) -> tuple[bytes, list[bytes]]:
    """A column's description, and each of its values."""
    if kind == BOOLEAN:
        return b"\x68\x01", [_counted(b"" if t is None else bytes([t == "t"])) for t in texts]
    if kind in FIXED:
        code, layout = FIXED[kind]
        read = int if code == 0x26 else float
        values = [_counted(b"" if t is None else struct.pack(layout, read(t))) for t in texts]
        return bytes([code, struct.calcsize(layout)]), values
    if kind == NUMERIC:
        return _decimals([t and format(Decimal(t), "f") for t in texts])
    if kind == BYTEA:
        return _varying(b"\xa5", b"", [None if t is None else _unescape(t) for t in texts])
    if kind == TIMESTAMPTZ:
        texts = [t and re.sub(r"([+-]\d\d)$", r"\1:00", t) for t in texts]
    return _varying(b"\xe7", COLLATION, [None if t is None else wide(t) for t in texts])


def _decimals(texts: list[str | None]) -> tuple[bytes, list[bytes]]:
    scale = max((len(text.partition(".")[2]) for text in texts if text), default=0)

    def encode(text: str) -> bytes:
        whole, _, fraction = text.lstrip("-").partition(".")
        return bytes([text[0] != "-"]) + int(whole + fraction.ljust(scale, "0")).to_bytes(
            16, "little"
        )

    return bytes([0x6A, 17, 38, scale]), [_counted(encode(t) if t else b"") for t in texts]


def _unescape(text: str) -> bytes:
    return text.encode("latin-1").decode("unicode_escape").encode("latin-1")


def _varying(
    code: bytes, collation: bytes, values: list[bytes | None]
) -> tuple[bytes, list[bytes]]:
    if all(len(value or b"") <= SHORT for value in values):
        encoded = [b"\xff\xff" if v is None else struct.pack("<H", len(v)) + v for v in values]
        return code + struct.pack("<H", SHORT) + collation, encoded

    def in_chunks(value: bytes) -> bytes:
        chunk = struct.pack("<I", len(value)) + value if value else b""
        return struct.pack("<Q", len(value)) + chunk + bytes(4)

    encoded = [b"\xff" * 8 if value is None else in_chunks(value) for value in values]
    return code + struct.pack("<H", UNLIMITED) + collation, encoded


class Calls(io.BytesIO):
    """The body of an RPC request."""

    def read_all(self) -> list[tuple[str, list[Parameter]]]:
        """Each call's procedure and its parameters."""
        calls = []
        while length := self._number(2):
            named = length != UNLIMITED
            procedure = (
                self.read(2 * length).decode("utf-16-le") if named else PROCEDURES[self._number(2)]
            )
            self.read(2)
            parameters = []
            while (name_length := self.read(1)) not in (b"", b"\xff"):
                self.read(name_length[0] * 2 + 1)
                parameters.append(self._parameter())
            calls.append((procedure, parameters))
        return calls

    def _number(self, size: int) -> int:
        return int.from_bytes(self.read(size), "little")

    def _parameter(self) -> Parameter:
        kind = self._number(1)
        if kind in (0x26, 0x68, 0x6D):
            self.read(1)
            if not (data := self.read(self._number(1))):
                return None
            if kind == 0x6D:
                return float(struct.unpack("<d" if len(data) == 8 else "<f", data)[0])
            return int.from_bytes(data, "little", signed=True)
        is_text = kind in (0xE7, 0x63)
        if not is_text and kind not in (0xA5, 0x22):
            raise NotImplementedError(f"a parameter of type {kind:#x}")
        width = 4 if kind in (0x63, 0x22) else 2
        most = self._number(width)
        self.read(len(COLLATION) if is_text else 0)
        value = self._chunks() if (width, most) == (2, UNLIMITED) else self._sized(width, most)
        return value.decode("utf-16-le") if is_text and value is not None else value

    def _sized(self, width: int, most: int) -> bytes | None:
        if (size := self._number(width)) == 256**width - 1:
            return None
        if width == 2 and not size <= most <= 8000:
            raise ValueError("a parameter is longer than its type allows")
        return self.read(size)

    def _chunks(self) -> bytes | None:
        if self._number(8) == 2**64 - 1:
            return None
        return b"".join(iter(lambda: self.read(self._number(4)), b""))
