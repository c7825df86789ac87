# mypy: ignore-errors
# ruff: noqa: RUF005, UP004, UP031
"""One task: it meets the others, sets TF_CONFIG, runs the user's script and relays its output."""

import collections
import json
import os
import select
import socket
import subprocess
import sys
import tarfile
import time

import grpc
from application_master import ApplicationMaster, load_job

_POLL_SECONDS = 0.25
_ENDING_BYTES = 4000


class Relay(object):
    """Keeps a task's latest output in the application master, where clients read it."""

    def __init__(self, master, name, capacity):
        self._master, self._name, self._capacity = master, name, capacity
        self._stored = collections.deque()
        self._pending = self.ending = b""
        self._total = self._sent_at = 0

    def write(self, data):
        self._total += len(data)
        self._pending = (self._pending + data)[-self._capacity :]
        self.ending = (self.ending + data)[-_ENDING_BYTES:]
        if time.time() - self._sent_at > _POLL_SECONDS:
            self.flush()

    def flush(self):
        if not self._pending:
            return
        self._sent_at = time.time()
        start = self._total - len(self._pending)
        try:
            self._master.put(self._key(start), self._pending)
            self._stored.append(start)
            self._pending = b""
            while self._total - self._stored[0] > self._capacity or len(self._stored) > 500:
                self._master.delete(self._key(self._stored.popleft()))
        except grpc.RpcError:
            pass  # Training matters more than its echo, and YARN keeps the whole log.

    def _key(self, offset):
        return "log/%s/%016d" % (self._name, offset)


def reserve_port():
    """Bound but not listening: no one else is given the port, and TensorFlow can still take it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("", 0))
    return holder


def meet(master, name, address, counts):
    """The addresses of all tasks, by role, once every one has a container."""
    master.put("address/" + name, address)
    known = master.get("address/")
    while len(known) < sum(counts.values()):
        time.sleep(_POLL_SECONDS * (1 + len(known) // 20))
        known = master.get("address/")
    return {
        role: [known["%s:%d" % (role, index)].decode("utf-8") for index in range(count)]
        for role, count in counts.items()
    }


def native(text):
    """The bytes that the user typed, whatever this Python and this node's locale are."""
    return text.encode("latin-1")


def run_script(job, tf_config, relay):
    with tarfile.open("code.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall("code")
    environment = dict(getattr(os, "environb", os.environ))
    environment[b"TF_CONFIG"] = json.dumps(tf_config).encode("ascii")
    environment.update({native(name): native(value) for name, value in job["variables"].items()})
    child = subprocess.Popen(
        [sys.executable, "-u", b"./" + native(job["script"])] + list(map(native, job["arguments"])),
        cwd="code",
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    output = getattr(sys.stdout, "buffer", sys.stdout)
    deadline = None
    # A process that the script left behind may hold the pipe open, so do not wait for its end.
    while deadline is None or time.time() < deadline:
        if deadline is None and child.poll() is not None:
            deadline = time.time() + 2
        data = b""
        if select.select([child.stdout], [], [], _POLL_SECONDS)[0]:
            data = os.read(child.stdout.fileno(), 1 << 20)
            if not data:
                break
        output.write(data)
        output.flush()
        relay.write(data)
    relay.flush()
    return child.wait()


def main():
    job = load_job()
    role, index = os.environ["SKEIN_CONTAINER_ID"].rsplit("_", 1)
    name = "%s:%s" % (role, index)
    sys.stdout.write("tfsmith: this is the log of %s\n" % name)
    sys.stdout.flush()
    master = ApplicationMaster()
    holder = reserve_port()
    address = "%s:%d" % (os.environ["NM_HOST"], holder.getsockname()[1])
    cluster = meet(master, name, address, job["counts"])
    if not sys.platform.startswith("linux"):
        holder.close()
    relay = Relay(master, name, job["relayed_bytes"])
    status = run_script(
        job, {"cluster": cluster, "task": {"type": role, "index": int(index)}}, relay
    )
    ending = relay.ending.decode("utf-8", "replace") if status else ""
    master.put("exit/" + name, json.dumps({"status": status, "ending": ending}))
    return 128 - status if status < 0 else status


if __name__ == "__main__":
    sys.exit(main())
