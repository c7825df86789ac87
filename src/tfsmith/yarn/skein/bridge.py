# mypy: ignore-errors
"""Runs in skein's own environment, since skein needs an old protobuf.

Each line of standard input is a call, [number, name, {arguments}], answered by a line of output.
"""

import base64
import json
import os
import sys
from pathlib import Path

import skein

_GONE = skein.SkeinError


class Bridge:
    def __init__(self):
        self._client = None
        self._masters = {}

    def connect(self, credentials, **options):
        self._credentials = Path(credentials)
        # Not skein's default in ~/.skein: that lies outside our cache, and expires after a year.
        self._client = skein.Client(security=skein.Security.new_credentials(), **options)

    def submit(self, specification):
        application = self._client.submit(skein.ApplicationSpec.from_dict(specification))
        self._client.security.to_directory(str(self._credentials / application), force=True)
        return application

    def kill(self, application):
        self._client.kill_application(application)

    def report(self, application):
        report = self._client.application_report(application)
        ended = str(report.state) in ("FINISHED", "FAILED", "KILLED")
        state = str(report.final_status if ended else report.state)
        keys = self._credentials / application
        if state == "RUNNING" and application not in self._masters and keys.is_dir():
            self._masters[application] = skein.ApplicationClient(
                f"{report.host}:{report.port}", application, skein.Security.from_directory(keys)
            )
        return {
            "state": state.replace("UNDEFINED", "FAILED"),
            "name": report.name,
            "queue": report.queue,
            "url": report.tracking_url,
            "diagnostics": report.diagnostics,
        }

    def progress(self, application, offsets):
        """The tasks' table, and their output from `offsets` on. None if the master is not there."""
        if application not in self._masters:
            return None
        store = self._masters[application].kv
        try:
            # The status is read first: once it says "done", all output has been stored.
            status = store.get_prefix("status/")
            table = status.get("status/tasks", b"").decode()
            output = []
            for task in (row.split()[0] for row in table.splitlines()[1:] if offsets is not None):
                start = f"log/{task}/{offsets.get(task, 0):016d}"
                for key, data in store.get_range(start=start, end=f"log/{task}/~").items():
                    output.append([task, int(key[-16:]), base64.b64encode(data).decode()])
        except _GONE:
            return None
        return {"table": table, "output": output, "done": "status/done" in status}

    def tell(self, application, word):
        """Tell the supervisor that the output is being "watched", or has all been "seen"."""
        try:
            self._masters[application].kv[f"status/{word}"] = b"yes"
        except _GONE:
            return


def main():
    bridge = Bridge()
    for line in sys.stdin:
        number, name, arguments = json.loads(line)
        try:
            answer = {"value": getattr(bridge, name)(**arguments)}
        except Exception as error:
            answer = {"error": str(error) or type(error).__name__}
        print(json.dumps({"call": number, **answer}), flush=True)
    os._exit(0)  # skein would wait for its JVM, which needs no help: it ends when we do.


if __name__ == "__main__":
    main()
