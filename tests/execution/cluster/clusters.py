"""A real Dask scheduler and worker processes on loopback, and a tap on the line to the scheduler."""

import json
import os
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import suppress

import psutil
from distributed import Client

from tests.service.harness import until

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder):
        self.folder, self.workers = folder, {}
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "dask_scheduler", "--port", "0", "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def _start(self, name, module, *arguments, before=(), variables=None):
        home = self.folder / name
        home.mkdir(exist_ok=True)
        command = [*before, sys.executable, "-m", f"distributed.cli.{module}", *LOOPBACK, *arguments]
        environment = os.environ | {"GRADER_HOME": str(home)} | (variables or {})
        with (self.folder / f"{name}.log").open("ab") as log:
            return subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log)

    def add(self, name, **options):
        own = ("--name", name, "--nthreads", "1", "--no-nanny", "--local-directory", self.folder / name)
        self.workers[name] = self._start(name, "dask_worker", self.address, *own, **options)

    def staff(self, *names):
        """Have just these workers, and start plain ones for the names that are not running."""
        for name in self.workers.keys() - names:
            self.kill(name)
        for name in names - self.workers.keys():
            self.add(name)
        until(lambda: self.addresses().keys() == set(names))
        return self

    def alone(self):
        """The name of the one plain worker that is left running."""
        name = min(self.workers.keys() & {"one", "two"}, default="one")
        self.staff(name)
        return name

    def addresses(self):
        workers = self.client.sync(self.client.scheduler.identity, n_workers=-1)["workers"]
        return {worker["name"]: address for address, worker in workers.items()}

    def busy(self):
        processing = self.client.processing()
        return [name for name, address in self.addresses().items() if processing.get(address)]

    def children(self, name):
        family = psutil.Process(self.workers[name].pid).children(recursive=True)
        return list(filter(alive, family))

    def files(self, name):
        return list((self.folder / name).glob("*/worker-*/grader-*"))

    def kill(self, name):
        worker = self.workers.pop(name)
        worker.kill()
        worker.wait()

    def close(self):
        self.client.close()
        for name in list(self.workers):
            self.kill(name)
        self.scheduler.kill()
        self.scheduler.wait()


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Tap(socketserver.ThreadingTCPServer):
    """Stands in for the scheduler's address, and keeps every byte that a client sends there."""

    daemon_threads = True

    def __init__(self, scheduler):
        super().__init__(("127.0.0.1", 0), None)
        self.address = f"tcp://127.0.0.1:{self.server_address[1]}"
        self._target = ("127.0.0.1", int(scheduler.rpartition(":")[2]))
        self._lines, self._ends = [], []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, near, _):
        with socket.create_connection(self._target) as far:
            self._lines.append(line := bytearray())
            self._ends += (near, far)
            threading.Thread(target=_relay, args=(far, near, bytearray()), daemon=True).start()
            _relay(near, far, line)

    def count(self, content):
        return sum(
            line.count(content.encode() if isinstance(content, str) else content) for line in self._lines
        )

    def server_close(self):
        self.shutdown()
        super().server_close()
        for end in self._ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def _relay(source, target, record):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            record += data
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
