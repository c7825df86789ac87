"""The containers' decisions, and how the client reads what they write."""

import importlib
import sys
import types
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfsmith.yarn
from tfsmith.yarn.application import Lines
from tfsmith.yarn.job import Job, Resources, Role
from tfsmith.yarn.payload import settings
from tfsmith.yarn.report import parse_report


@pytest.fixture(scope="module")
def container():
    """The programs' functions. None that is tested here opens a channel, so gRPC can be empty."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(tfsmith.yarn.__file__).parent / "container")
        patch.setitem(sys.modules, "grpc", types.ModuleType("grpc"))
        names = ("application_master", "supervisor")
        yield types.SimpleNamespace(**{name: importlib.import_module(name) for name in names})


def task(name, state, status=None, ending=""):
    return {"name": name, "state": state, "exit_status": status, "ending": ending, "address": None}


def test_the_wire_format_is_protobufs(container):
    # The two examples in protobuf's guide to its encoding.
    message = container.application_master.encode({1: 150, 2: "testing"})
    assert message == bytes.fromhex("089601") + bytes.fromhex("120774657374696e67")


@given(st.dictionaries(st.integers(1, 40), st.integers(0, 2**63) | st.binary(max_size=300)))
def test_messages_survive_the_wire(container, fields):
    wire = container.application_master
    assert dict(wire.decode(wire.encode(fields))) == fields


@pytest.mark.parametrize(
    ("states", "waited", "expected"),
    [
        ("worker:0=SUCCEEDED worker:1=RUNNING", 0, None),
        ("worker:0=SUCCEEDED ps:0=RUNNING", 0, "SUCCEEDED"),
        ("worker:0=RUNNING ps:0=FAILED", 0, "FAILED"),
        ("chief:0=SUCCEEDED worker:0=RUNNING", 0, None),
        ("chief:0=SUCCEEDED worker:0=RUNNING ps:0=RUNNING", 0, "SUCCEEDED"),
        ("worker:0=RUNNING worker:1=WAITING", 1799, None),
        ("worker:0=RUNNING worker:1=WAITING", 1801, "FAILED"),
        ("worker:0=RUNNING", 1801, None),
    ],
)
def test_the_verdict(container, project, states, waited, expected):
    tasks = [task(*entry.split("=")) for entry in states.split()]
    roles = tuple(Role(t["name"].partition(":")[0], 1, Resources(512)) for t in tasks)
    job = settings(Job(project / "train.py", project, project, roles, "name"), watched=False)
    verdict = container.supervisor.verdict(job, tasks, waited)
    assert (verdict and verdict[0]) == expected


def test_the_closing_message_blames_the_first_failure_and_gives_the_tasks_back(container):
    tasks = [
        task("worker:0", "FAILED", -6, "Connection reset\nTasks:\nworker:7 SUCCEEDED 0 x"),
        task("worker:1", "FAILED", 1, "ValueError: no labels"),
        task("worker:2", "STOPPED"),
    ]
    message = container.supervisor.closing_message("", tasks, ["worker:1"])
    fields = {"state": "FAILED", "name": "", "queue": "", "url": "", "diagnostics": message}
    report = parse_report("application_1_1", fields)
    assert report.diagnostics.splitlines()[:3] == [
        "worker:1 exited with 1",
        "  ValueError: no labels",
        "worker:0 was killed by signal 6",
    ]
    assert [(t.index, t.exit_status) for t in report.tasks] == [(0, -6), (1, 1), (2, None)]


def shown(*chunks):
    seen = []
    lines = Lines(lambda _, line: seen.append(line))
    for offset, data in chunks:
        lines.add("worker:0", offset, data)
    lines.close()
    return seen


@given(st.integers(0, 40))
def test_output_reads_the_same_wherever_it_was_cut(cut):
    data = "雪 é\r\n1/2\b\b\b\r2/2 done\n\nno newline".encode()
    chunks = (0, data[:cut]), (len(data[:cut]), data[cut:])
    assert shown(*chunks) == ["雪 é", "2/2 done", "", "no newline"]


def test_output_that_was_missed_is_owned_up_to():
    first, gap, last = shown((0, b"first"), (1005, b"last\n"))
    assert (first, last) == ("first", "last")
    assert "1,000 bytes" in gap
