"""The whole lean build is in the long tier. Here its edits apply, and a sample of it compiles."""

import re

import pytest

from tfsmith.base import process
from tfsmith.models.official import releases
from tfsmith.planning.planner import make_plan
from tfsmith.provision.toolchain import clang_toolchain
from tfsmith.releases.engine import expand_braces
from tfsmith.releases.engine.lean import Batch, load_lean, load_parts, load_wheel
from tfsmith.routes.engine.actions import BIN
from tfsmith.routes.engine.origin import find_origin
from tfsmith.routes.engine.tree import prepare_tree
from tfsmith.routes.engine.workspace import GENERATED, Workspace
from tfsmith.routes.lean.building import BUILD_FILES
from tfsmith.routes.lean.compiles import Compiles
from tfsmith.routes.lean.products import header_links
from tfsmith.routes.lean.wheel import lay_out_python
from tfsmith.spec import Spec

RELEASE, PARTS, WHEEL = load_lean("2.14.1"), load_parts("2.14.1"), load_wheel("2.14.1")


@pytest.fixture(scope="module")
def tree(context):
    return prepare_tree(context, RELEASE, find_origin(context, RELEASE.tensorflow, None))


def files_of(*names):
    parts = (PARTS.parts[name] for name in names)
    return [path for part in parts for batch in part.batches for path in part.paths(batch)]


def test_every_listed_file_is_in_the_edited_tree(tree):
    listed = [name for name in files_of(*PARTS.parts) if not name.startswith(("native", GENERATED))]
    assert [name for name in listed if not (tree / name).is_file()] == []


def test_the_package_has_a_file_for_each_native_module_and_all_of_it_parses(
    context, tree, tmp_path
):
    official = releases().runtime.interpreter(context)
    site = next(official.parent.parent.glob("lib/python*/site-packages"))
    lay_out_python(WHEEL, tree, site, "x86-64", tmp_path)
    edited = [name for edit in WHEEL.edits for name in expand_braces(edit.file)]
    stubs = [path for path in tmp_path.rglob("*.py") if "_lean." in path.read_text()]
    for path in {*stubs, *(tmp_path / name for name in edited)}:
        compile(path.read_text(), path, "exec")
    loaded = re.findall(r'_lean\.load\(.*?, "(\w+)",', "".join(path.read_text() for path in stubs))
    bindings = "".join((tree / name).read_text() for name in files_of("python"))
    assert sorted(loaded) == sorted(re.findall(r"PYBIND11_MODULE\((\w+)", bindings))


@pytest.mark.parametrize(
    ("arch", "part", "files"),
    [
        ("x86_64", "views", "view"),
        ("x86_64", "kernels", "cwise_op_atan2 reverse_op"),
        ("x86_64", "python", "python/util/tf_stack"),
        ("x86_64", "onednn-loops", "cpu/x64/gemm/gemm_info.cpp"),
        ("aarch64", "grpc", "src/core/lib/iomgr/tcp_posix"),
        *(
            pytest.param("aarch64", *sample, marks=pytest.mark.long)
            for sample in [
                ("python", "python/util/tf_stack python/lib/core/ndarray_tensor"),
                ("hot-kernels", "cwise_op_tanh fused_eigen_output_kernels"),
                ("kernels", "meta_support quantization_utils"),
                ("data-kernels", "tf_record_dataset_op"),
                ("distribution", "core/distributed_runtime/rpc/grpc_server_lib"),
                ("grpc-c", "third_party/upb/third_party/utf8_range/range2-neon.c"),
                ("abseil-extras", "random/internal/randen_detect random/internal/randen_hwaes"),
                ("snappy", "snappy"),
            ]
        ),
    ],
)
def test_a_sample_compiles(context, tree, tmp_path, arch, part, files):
    plan = make_plan(Spec(lean=True, target=f"linux-{arch}"))
    workspace = Workspace(tmp_path, tree, RELEASE, clang_toolchain(context, plan.target))
    workspace.create(BUILD_FILES, header_links(context, plan))
    # One file does not repay a precompiled header.
    profiles = {
        name: each.model_copy(update={"precompiled": None}) for name, each in PARTS.profiles.items()
    }
    compiles = Compiles(workspace, RELEASE, PARTS.model_copy(update={"profiles": profiles}))
    sample = PARTS.parts[part].model_copy(update={"batches": (Batch(files=files),)})
    (built,) = compiles.objects(part, sample)
    (tmp_path / "objects").mkdir()
    process.run([each.replace(BIN, ".") for each in built.action.argv], cwd=tmp_path)
    header = (tmp_path / built.action.outs[0]).read_bytes()[:20]
    assert (header[:4], header[18]) == (b"\x7fELF", {"x86_64": 62, "aarch64": 183}[arch])
