"""Builds that compile too much for CI."""

import json
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support.builds import line_with, start_build
from support.bundles import results, run
from support.cli import tfsmith
from support.indexes import index_and_release
from support.zoo import zoo_models

from tfsmith.base.errors import UsageError
from tfsmith.base.files import remove_tree
from tfsmith.bundle.manifest import read_manifest
from tfsmith.provision.context import Context
from tfsmith.provision.sources import tensorflow_source
from tfsmith.routes.engine.selection import Catalogue, Need
from tfsmith.targets.resolve import resolve_target
from tfsmith.verify.models import check_models

CHECKOUT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def mobilenet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    subprocess.run([sys.executable, CHECKOUT / "examples/make_model.py"], cwd=folder, check=True)
    return f"--model={folder / 'mobilenet.pb'}"


def print_sizes(bundle):
    for file in ("bin/tf-run", "lib/libtensorflow.a", "lib/libtensorflow.so"):
        if (bundle / file).exists():
            print(f"{file}: {(bundle / file).stat().st_size / 1e6:.1f} MB")


def test_aarch64_is_cross_compiled_and_runs_under_qemu(mobilenet, tmp_path):
    tfsmith("build", mobilenet, "--target=linux-aarch64", "--out", tmp_path / "arm")
    assert set(results(tmp_path / "arm").values()) == {"passed"}
    assert "AArch64" in run("readelf", "-h", tmp_path / "arm/bin/tf-run")
    print_sizes(tmp_path / "arm")


@pytest.mark.skipif(resolve_target("host").cpu != "x86-64-v4", reason="qemu has no AVX-512")
def test_avx512_runs_on_a_cpu_that_has_it(mobilenet, tmp_path):
    tfsmith("build", mobilenet, "--cpu=x86-64-v4", "--out", tmp_path / "wide")
    assert set(results(tmp_path / "wide").values()) == {"passed"}
    assert "%zmm" in run("objdump", "-d", "--section=.text", tmp_path / "wide/bin/tf-run")


def test_every_portable_kernel_runs_models_unknown_at_build_time(tmp_path):
    tfsmith("build", "--want=static", "--out", tmp_path / "all")
    ops = json.loads((tmp_path / "all/manifest.json").read_text())["ops"]
    print(f"{len(ops)} ops")
    print_sizes(tmp_path / "all")
    assert len(ops) > 600

    models = [f"--model={path}" for path in zoo_models(Context.create()).values()]
    tfsmith("build", *models, "--out", tmp_path / "zoo")
    (tmp_path / "all/bin/tf-run").replace(tmp_path / "zoo/bin/tf-run")
    checks = check_models(tmp_path / "zoo", read_manifest(tmp_path / "zoo"), [])
    assert checks and [check for check in checks if check.result != "passed"] == []


def test_every_other_op_that_is_accepted_compiles_links_and_registers(tmp_path):
    index, release = index_and_release(Context.create())
    catalogue = Catalogue(index, release)
    declared = {op for facts in index.files.values() for op in facts.ops}
    accepted = set()
    for op in declared - {need.op for need in catalogue.portable_needs()}:
        with suppress(UsageError):
            catalogue.choose([Need(op, "test")], frozenset())
            accepted.add(op)
    print(f"{len(accepted)} ops")
    assert {"Log1p", "ResizeArea", "BlockLSTM", "Dequantize"} <= accepted
    tfsmith("build", "--ops", ",".join(sorted(accepted)), "--out", tmp_path / "others")
    assert set(results(tmp_path / "others").values()) == {"passed"}


def test_another_cache_gives_the_same_bytes_even_after_a_kill(mobilenet, tmp_path):
    tfsmith("build", mobilenet, "--out", tmp_path / "here")
    elsewhere = {"TFSMITH_CACHE": str(tmp_path / "另一个 cache")}
    source = tensorflow_source(Context.create())
    options = (mobilenet, "--source", source, "--out", tmp_path / "there")
    with start_build(*options, env=elsewhere) as build:
        line_with(build, "Compiling")
        done = 0
        while done < 10:
            done, total = map(int, re.findall(r"\d+", line_with(build, "] compiling"))[:2])
        build.kill()
    said = tfsmith("build", *options, env=elsewhere).stderr
    log = Path(re.search("Bazel's log: (.*)", said)[1]).read_text()
    compiled = int(re.search(r"(\d+) local\.", log)[1])
    print(f"killed at {done} of {total} actions; the second run made {compiled}")
    assert compiled <= total - done + 2
    assert read_manifest(tmp_path / "there").files == read_manifest(tmp_path / "here").files
    remove_tree(Path(elsewhere["TFSMITH_CACHE"]))
