"""Passes psqlodbc's statements to H2, but for those that it sends and H2 does not know."""

import socket
import struct
from contextlib import closing

from testbed.standin.engine import Engine, Message, Session, frame, receive

PROTOCOL = 3 << 16
REWRITES = {
    "SET DateStyle = 'ISO';": "",
    "SET extra_float_digits = 2;": "",
    "show transaction_isolation": "SELECT 'read committed'",
}


class Relay:
    def __init__(self, engine: Engine, mode: str) -> None:
        self.engine, self.mode = engine, mode

    def serve(self, client: socket.socket) -> None:
        session = Session(self.engine.database(read_startup(client)["database"], self.mode))
        with closing(session.wire):
            send(client, session.wire.greeting)
            while receive(client, 1) == b"Q":
                statement = without_unknown(read_body(client)[:-1].decode())
                send(client, session.exchange(statement))


def read_startup(client: socket.socket) -> dict[str, str]:
    while struct.unpack_from("!I", startup := read_body(client))[0] != PROTOCOL:
        client.sendall(b"N")  # To each offer of encryption.
    words = startup[4:].decode().split("\0")
    return dict(zip(words[::2], words[1::2], strict=False))


def without_unknown(statement: str) -> str:
    for sent, known in REWRITES.items():
        statement = statement.replace(sent, known)
    return statement


def read_body(client: socket.socket) -> bytes:
    return receive(client, int.from_bytes(receive(client, 4), "big") - 4)


def send(client: socket.socket, messages: list[Message]) -> None:
    client.sendall(b"".join(frame(*message) for message in messages))
