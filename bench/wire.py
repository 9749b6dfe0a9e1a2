"""Counts the bytes that a command exchanges with local servers."""

import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from testbed.server import HOST


class Meter:
    def __init__(self) -> None:
        self._chunks: list[int] = []

    @property
    def bytes(self) -> int:
        """In both directions, over every URL."""
        return sum(self._chunks)

    @contextmanager
    def through(self, url: str) -> Iterator[str]:
        """A URL of the same database, by way of a proxy that counts."""
        port = urlsplit(url).port

        def serve(client: socket.socket, *_: object) -> None:
            with socket.create_connection((HOST, port)) as server:
                replies = threading.Thread(target=self._pump, args=[server, client])
                replies.start()
                self._pump(client, server)
                replies.join()

        with socketserver.ThreadingTCPServer((HOST, 0), serve) as proxy:  # type: ignore[arg-type]
            threading.Thread(target=proxy.serve_forever).start()
            try:
                yield url.replace(f":{port}/", f":{proxy.server_address[1]}/")
            finally:
                proxy.shutdown()

    def _pump(self, origin: socket.socket, destination: socket.socket) -> None:
        with suppress(OSError):
            while data := origin.recv(1 << 16):
                self._chunks.append(len(data))
                destination.sendall(data)
        with suppress(OSError):
            destination.shutdown(socket.SHUT_WR)
