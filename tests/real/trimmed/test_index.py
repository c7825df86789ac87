"""The index of the real tree, against ops that no test model has."""

import pytest

from tfsmith.models.official import releases
from tfsmith.provision.toolchain import clang_toolchain
from tfsmith.routes.trimmed.index import load_index
from tfsmith.routes.trimmed.origin import find_origin
from tfsmith.routes.trimmed.release import load_release
from tfsmith.routes.trimmed.selection import Catalogue, Need
from tfsmith.routes.trimmed.tree import prepare_tree
from tfsmith.targets.resolve import resolve_target


@pytest.fixture(scope="module")
def catalogue(context):
    release = load_release(releases().runtime.version)
    tree = prepare_tree(context, release, find_origin(context, release.tensorflow, None))
    toolchain = clang_toolchain(context, resolve_target("linux-x86_64"))
    return Catalogue(load_index(context, tree, release, toolchain), release)


@pytest.mark.parametrize(
    ("op", "types", "files"),
    [
        ("Conv2D", {"T": [2]}, {"conv_ops_double", "nn_ops"}),  # One file for each type.
        ("BatchMatMulV2", {"T": [8]}, {"matmul_op_complex", "math_ops"}),  # A header's macro.
        ("AddV2", {"T": [6]}, {"cwise_op_add_2", "math_ops"}),  # The second of two shards.
        ("Cholesky", {"T": [1]}, {"cholesky_op", "linalg_ops"}),  # A package below.
        ("SparseSegmentSum", {"T": [1]}, {"segment_reduction_ops_impl_5", "math_ops"}),
    ],
)
def test_an_op_maps_to_its_files(catalogue, op, types, files):
    def stems(*needs):
        chosen = catalogue.choose(needs, frozenset()).registrations
        return {file.rpartition("/")[2].removesuffix(".cc") for file in chosen}

    assert stems(Need(op, "test", types)) - stems() == files
