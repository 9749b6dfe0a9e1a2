"""python -m testbed.standin FRONT FOLDER PORT, where FRONT is tds, oracle or one of H2's modes."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from testbed.server import HOST
from testbed.standin.engine import Engine
from testbed.standin.relay import Relay


def _serve(front: Callable[[socket.socket], None], client: socket.socket) -> None:
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with client, suppress(OSError):
        front(client)


def main() -> None:
    kind, folder, port = sys.argv[1:]
    engine = Engine()

    def end(*_: object) -> None:
        engine.process.kill()
        os._exit(0)

    for number in (signal.SIGTERM, signal.SIGQUIT):
        signal.signal(number, end)
    try:
        front: Callable[[socket.socket], None]
        engine.wait()
        if kind == "tds":
            from testbed.standin.tds import Front  # The relay needs no sqlglot.

            front = Front(engine, Path(folder)).serve
        elif kind == "oracle":
            from testbed.standin.oracle import Instance

            front = Instance(engine).serve
        else:
            front = Relay(engine, kind).serve
        with socket.create_server((HOST, int(port))) as listener:
            while True:
                client, _ = listener.accept()
                threading.Thread(target=_serve, args=(front, client), daemon=True).start()
    finally:
        engine.process.kill()


main()
