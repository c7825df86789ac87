"""What a session does with no options, and that options still have their say."""

import ast
import sys
from pathlib import Path

import pytest

from tfsmith.base import process

HOST = Path(__file__).with_name("session_host.py")
INVALID_ARGUMENT, DEADLINE_EXCEEDED = 3, 4
# Fields of ConfigProto, and of RunOptions.
DEVICE_COUNT, INTER_OP, OWN_THREADS, GRAPH_OPTIONS, OPERATION_TIMEOUT, POOLS = 1, 5, 9, 10, 11, 12
TIMEOUT = 2


def optimiser(level, folds=0):
    return {GRAPH_OPTIONS: {3: {3: level, 2: folds}}}


@pytest.fixture(scope="module")
def host(trimmed_bundle):
    def call(function, *arguments, **variables):
        library = trimmed_bundle / "lib/libtensorflow.so"
        variables |= {"PYTHONPATH": str(HOST.parents[2]), "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, HOST, library, function, repr(arguments)]
        done = process.run(command, env=process.child_environment(variables), timeout=120)
        return ast.literal_eval(done.stdout)

    return call


@pytest.mark.parametrize(
    ("config", "options"), [({OPERATION_TIMEOUT: 20}, {}), ({}, {TIMEOUT: 20})]
)
def test_a_timeout_stops_a_loop(host, config, options):
    assert host("code_of_an_endless_loop", config, options) == DEADLINE_EXCEEDED


@pytest.mark.parametrize(
    ("config", "variables", "threads"),
    [
        ({}, {}, 0),
        ({INTER_OP: 3}, {}, 3),
        ({INTER_OP: 3, OWN_THREADS: 1}, {}, 3),
        ({POOLS: {1: 5}}, {}, 5),
        ({}, {"TF_NUM_INTEROP_THREADS": "3"}, 3),
    ],
)
def test_the_caller_runs_the_ops_unless_a_pool_is_asked_for(host, config, variables, threads):
    assert host("threads_started", config, {}, **variables) == threads


@pytest.mark.parametrize(
    ("config", "ops"),
    [
        ({}, ["MatMul", "_TfsmithMatMul"]),
        (optimiser(-1), ["MatMul", "_TfsmithMatMul"]),
        ({DEVICE_COUNT: {1: "CPU", 2: 2}}, ["MatMul", "_TfsmithMatMul"]),
        (optimiser(0), ["_TfsmithMatMul"]),
        (optimiser(-1, folds=1), ["_TfsmithMatMul"]),
    ],
)
def test_constants_are_folded_only_on_request(host, config, ops):
    assert host("ops_run", config) == ops


def test_fusion_can_be_turned_off(host):
    assert host("ops_run", {}, TFSMITH_FUSION="0") == ["MatMul"]


def test_vectors_that_the_cpu_lacks_are_refused(host):
    with pytest.raises(process.CommandError, match="TFSMITH_VECTORS names no instructions"):
        host("ops_run", {}, TFSMITH_VECTORS="neon")


def test_packed_weights_serve_every_later_use(host):
    uses = ["packed", "repacked", "fetched", "fed", "again", "extended"]
    assert host("weights_after_packing") == uses


@pytest.mark.parametrize("config", [{}, {INTER_OP: 2}])
def test_the_callers_floating_point_mode_is_neither_used_nor_lost(host, config):
    # Whether a sum was rounded up, and whether a denormal survived.
    assert host("arithmetic", config) == [(True, True), (False, False), (True, True)]


def test_weights_are_held_once_and_given_back(host):
    in_use, left = host("memory_of_a_session", True)
    assert 64 <= in_use < 96
    assert left < 16


def test_a_session_without_weights_gives_its_memory_back(host):
    in_use, left = host("memory_of_a_session", False)
    assert in_use >= 64
    assert left < 16


def test_a_mapped_graph_is_resident_once(host):
    assert 64 <= host("mapped_graph", 0) < 96


@pytest.mark.parametrize("bytes_cut", [1, 5 << 20])
def test_a_mapped_graph_that_is_cut_short_is_refused(host, bytes_cut):
    assert host("mapped_graph", bytes_cut) == (INVALID_ARGUMENT, "Invalid GraphDef")
