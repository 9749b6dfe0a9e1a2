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
        while struct.unpack_from("!I", startup := _body(client))[0] != PROTOCOL:
            client.sendall(b"N")  # To each offer of encryption.
        words = startup[4:].decode().split("\0")
        session = Session(self.engine.database(words[words.index("database") + 1], self.mode))
        with closing(session.wire):
            _send(client, session.wire.greeting)
            while receive(client, 1) == b"Q":
                statement = _body(client)[:-1].decode()
                for sent, known in REWRITES.items():
                    statement = statement.replace(sent, known)
                _send(client, session.exchange(statement))


def _body(client: socket.socket) -> bytes:
    return receive(client, int.from_bytes(receive(client, 4), "big") - 4)


def _send(client: socket.socket, messages: list[Message]) -> None:
    client.sendall(b"".join(frame(*message) for message in messages))
