"""`tfsmith yarn dev-cluster` in a network namespace that has only loopback, and ways into it."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
from support.cli import TFSMITH, tfsmith

# Nothing is timed against this. It only keeps a hung job from hanging the suite.
PATIENCE = 1200
JOBS = Path(__file__).parent / "yarn_jobs"


class Cluster:
    def __init__(self, server, facts):
        self.server = server
        self.facts = facts
        self.configuration = Path(facts["hadoop_conf_dir"])
        self.variables = {"HADOOP_CONF_DIR": str(self.configuration), "HADOOP_HOME": ""}

    def start(self, *command, env=None):
        enter = ["nsenter", f"--target={self.server.pid}", "--user", "--net"]
        return subprocess.Popen(
            [*enter, "--preserve-credentials", *map(str, command)],
            env=os.environ | self.variables | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *command, status=0, env=None):
        with self.start(*command, env=env) as child:
            try:
                stdout, stderr = child.communicate(timeout=PATIENCE)
            finally:
                child.kill()
        assert child.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(command, status, stdout, stderr)

    def yarn(self, *arguments, **options):
        return self.run(*TFSMITH, "yarn", *arguments, **options)

    def yarn_json(self, command, *arguments, **options):
        return json.loads(self.yarn(command, "--json", *arguments, **options).stdout)


@contextmanager
def isolated_cluster(*options):
    """Leaving the block also checks that the cluster stops, and leaves nothing behind."""
    tfsmith("yarn", "dev-cluster", "--prepare")
    isolate = ["unshare", "--map-root-user", "--net"]
    isolate += ["sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', "sh"]
    command = [*isolate, *TFSMITH, "yarn", "dev-cluster", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            facts = json.loads(read_until(server.stdout, lambda line: line == "}\n"))
            assert facts.get("isolated"), facts
            cluster = Cluster(server, facts)
            yield cluster
            started = psutil.Process(server.pid).children(recursive=True)
        finally:
            server.send_signal(signal.SIGTERM)
            server.wait(PATIENCE)
    assert server.returncode == 0
    _, remaining = psutil.wait_procs(started, timeout=60)
    assert [child.cmdline() for child in remaining if child.status() != "zombie"] == []
    assert not cluster.configuration.parent.exists()


def read_until(stream, is_last):
    text = ""
    for line in stream:
        text += line
        if is_last(line):
            return text
    raise AssertionError(f"the output ended too soon:\n{text}")


def results(output):
    """What each task printed after the word RESULT, by the task's name."""
    lines = (line.partition("] RESULT ") for line in output.splitlines())
    return {task[1:]: json.loads(document) for task, found, document in lines if found}


def assert_trained_together(output):
    first, second = (results(output)[task] for task in ("worker:0", "worker:1"))
    assert first["replicas"] == 2
    assert first["losses"][-1] < first["losses"][0] / 100
    assert first["weights"] == second["weights"]
    assert [round(weight * 2) / 2 for weight in first["weights"]] == [2, -3, 0.5]
