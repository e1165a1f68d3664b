"""A kernel in a process of its own, for systems that cannot fork."""

import os
import signal
import socket
import threading
from contextlib import suppress
from typing import Any

from grader.execution.kernel.boot import boot


def main(options: dict[str, Any]) -> None:
    # The token comes on stdin, where the machine's other users cannot read it.
    token = os.read(0, 64)
    control, channel = (_connect(options["port"], token) for _ in range(2))
    threading.Thread(target=_obey, args=(control,), daemon=True).start()
    boot(options).serve(channel)
    threading.Event().wait()


def _connect(port: int, token: bytes) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.sendall(token)
    return connection


def _obey(control: socket.socket) -> None:
    """Each byte is an interrupt. When the grader is gone, nothing of this kernel may stay."""
    with suppress(OSError):
        while control.recv(1):
            if hasattr(signal, "pthread_kill"):
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            else:
                signal.raise_signal(signal.SIGINT)
    try:
        import psutil

        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
    finally:
        os._exit(1)
