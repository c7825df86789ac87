"""Other caches and machines. They get the first build's objects, and do not compile them again."""

import json
import os
import re
import subprocess

import pytest
from support import remote
from support.bundles import results
from support.cli import TFSMITH, tfsmith

from tfsmith.base.files import remove_tree
from tfsmith.planning.planner import make_plan
from tfsmith.provision.toolchain import clang_toolchain
from tfsmith.releases.engine.lean import Batch, load_lean, load_parts
from tfsmith.routes.engine.compiling import bazel_for
from tfsmith.routes.engine.origin import find_origin
from tfsmith.routes.engine.tree import prepare_tree
from tfsmith.routes.engine.workspace import Workspace
from tfsmith.routes.lean.building import BUILD_FILES, Building
from tfsmith.routes.lean.compiles import Compiles
from tfsmith.routes.lean.products import header_links
from tfsmith.spec import Spec

BUILD = ("build", "--lean", "--cpu=x86-64")
COUNTS = re.compile(r"(\d+) of (\d+) actions came from the remote cache")


def files_of(bundle):
    assert set(results(bundle).values()) == {"passed"}
    return json.loads((bundle / "manifest.json").read_text())["files"]


@pytest.fixture(scope="module")
def other_cache(context, bundle, folder):
    variables = {"TFSMITH_CACHE": str(folder / "cache")}
    with remote.webdav(context, folder / "server") as address:
        for kept in context.cache.folder("objects").glob("*c*/??/*"):
            (folder / "server/store" / kept.parent.parent.name / kept.name).hardlink_to(kept)
        options = ("--remote-cache", address, "--bazel-flag=--noremote_upload_local_results")
        said = tfsmith(*BUILD, *options, "--out", folder / "second", env=variables).stderr
    yield variables, said
    remove_tree(folder / "cache")


def test_an_empty_cache_gives_the_same_wheel_from_a_remote_one(bundle, folder, other_cache):
    hits, actions = map(int, COUNTS.search(other_cache[1]).groups())
    used = int(subprocess.check_output(["du", "-sk", folder / "cache"]).split()[0]) * 1024
    print(f"{hits} of {actions} actions came from the remote cache. The cache has {used:,} bytes.")
    assert hits == actions > 300
    assert used < 12e9
    assert files_of(folder / "second") == files_of(bundle)


def test_that_cache_builds_it_again_with_no_network(bundle, folder, other_cache):
    for kind in ("libraries", "checks"):
        remove_tree(folder / "cache" / kind)
    command = [*TFSMITH, *BUILD, "--offline", "--out", folder / "offline"]
    isolated = ["unshare", "--map-user=1000", "--net"]
    subprocess.run([*isolated, *command], env=os.environ | other_cache[0], check=True)
    assert files_of(folder / "offline") == files_of(bundle)


def test_a_remote_executor_is_sent_all_that_a_sample_reads(context, tmp_path):
    release, parts = load_lean("2.14.1"), load_parts("2.14.1")
    sample = {
        "python": "python/util/port_wrapper",
        "onednn-loops": "cpu/x64/ip_convolution.cpp",
        "grpc": "src/core/lib/gpr/alloc",
        "libpng": "pngerror.c",
    }
    tree = prepare_tree(context, release, find_origin(context, release.tensorflow, None))
    with (
        remote.buildgrid(context, tmp_path / "executor") as address,
        remote.buildbox_worker(context, tmp_path / "worker", address),
    ):
        # BuildGrid has a thread for each request. With a disk cache, nothing might be sent.
        flags = ("--remote_max_connections=2", "--disk_cache=", "--spawn_strategy=remote")
        spec = Spec(lean=True, remote_executor=address, bazel_flags=flags)
        plan = make_plan(spec)
        toolchain = clang_toolchain(context, plan.target)
        workspace = Workspace(tmp_path / "src", tree, release, toolchain, remote_execution=True)
        workspace.create(BUILD_FILES, header_links(context, plan))
        compiles = Compiles(workspace, release, parts)
        objects = [
            each
            for name, files in sample.items()
            for each in compiles.objects(
                name, parts.parts[name].model_copy(update={"batches": (Batch(files=files),)})
            )
        ]
        with bazel_for(context, spec, plan, workspace, tmp_path / "out", 10**9) as bazel:
            Building(workspace, release, parts, bazel, list).run("Sample", compiles, objects)
    assert len(list(tmp_path.glob("out/execroot/*/bazel-out/*/bin/objects/*.o"))) == len(sample)
    remove_tree(tmp_path)
