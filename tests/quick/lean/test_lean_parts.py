import gc
import struct
from collections import Counter

import pytest

from tfsmith import native
from tfsmith.provision.sources import pinned_sources
from tfsmith.releases.engine.lean import lean_releases, load_lean, load_parts, load_wheel
from tfsmith.routes.engine.icu import converters_of
from tfsmith.routes.engine.includes import Includes
from tfsmith.routes.lean.package import _lean
from tfsmith.routes.lean.wheel import _python_files
from tfsmith.verify.lean import judge


@pytest.mark.parametrize("version", lean_releases())
def test_a_release_names_pinned_sources_known_profiles_and_each_file_once(version):
    release, table = load_lean(version), load_parts(version)
    assert {release.tensorflow, *release.third_party} <= set(pinned_sources())
    assert {part.profile for part in table.parts.values()} == set(table.profiles)
    files = Counter(
        path
        for part in table.parts.values()
        for batch in part.batches
        for path in part.paths(batch)
    )
    assert files.most_common(1)[0][1] == 1
    ours = {name for name in files if name.startswith("native/")}
    assert set(native.sources("lean/*.c", "lean/*.cc")) <= ours <= set(native.sources("*/*.c*"))
    assert not any("tensorboard" in each for each in load_wheel(version).requires)


def test_a_unit_reaches_the_headers_that_it_includes_and_no_others(tmp_path):
    files = {
        "tensorflow/a.cc": '#include "tensorflow/a.h"\n#if GPU\n#include <absent.h>\n#endif',
        "tensorflow/a.h": '#include "../tensorflow/b.h"\n#include "absl/x.h"',
        "tensorflow/b.h": '#include "tensorflow/a.h"',
        "tensorflow/other.h": '#include "zlib.h"',
        "third_party/abseil/absl/x.h": "#include <re2/re2.h>",
        "third_party/re2/re2/re2.h": "",
        "third_party/zlib/zlib.h": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    reach = Includes(tmp_path, load_lean("2.14.1")).reach(["tensorflow/a.cc"])
    assert reach.files == {"tensorflow/a.cc", "tensorflow/a.h", "tensorflow/b.h"}
    assert reach.libraries == {"abseil", "re2"}


def test_only_the_converters_of_icus_package_are_kept():
    header = struct.pack("<H14x", 16)
    table = struct.pack("<7I", 3, 28, 48, 34, 64, 40, 80)
    package = header + table + b"a.cnv\0b.res\0c.cnv\0\0\0" + b"A" * 16 + b"B" * 16 + b"C" * 16
    table = struct.pack("<5I", 2, 20, 32, 26, 48)
    assert converters_of(package) == header + table + b"a.cnv\0c.cnv\0" + b"A" * 16 + b"C" * 16


def test_a_module_that_is_left_out_can_be_subclassed_and_not_used():
    attribute = _lean.absent("DTensor")

    class Mesh(attribute("Mesh")):
        pass

    assert issubclass(Mesh, attribute("Mesh"))
    with pytest.raises(NotImplementedError, match=r"DTensor is left out .* full route"):
        Mesh()


def test_training_must_match_official_and_lower_the_loss():
    good = {"losses": [0.9, 0.5], "model": [1.0, 2.0]}
    assert judge(good, good).result == "passed"
    assert judge(good | {"model": [1.0, 2.1]}, good).detail.startswith("model: ")
    stuck = good | {"losses": [0.9, 0.9]}
    assert judge(stuck, stuck).detail == "the loss went from 0.9 to 0.9"


def test_a_file_that_the_official_wheel_lacks_is_shipped_only_if_a_patch_imports_it(tmp_path):
    files = {
        "site/tensorflow/a.py": "",
        "site/tensorflow/gen_ops.py": "",
        "tree/tensorflow/a.py": "from tensorflow.mine import added",
        "tree/tensorflow/mine/__init__.py": "",
        "tree/tensorflow/mine/added.py": "",
        "tree/tensorflow/switch.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    chosen = _python_files(load_wheel("2.14.1"), tmp_path / "tree", tmp_path / "site")
    left = {tmp_path / name for name in files} - set(chosen.values())
    assert left == {tmp_path / "site/tensorflow/a.py", tmp_path / "tree/tensorflow/switch.py"}


def test_a_failed_import_leaves_the_collector_on_and_nothing_frozen():
    with pytest.raises(ImportError, match="enabled: False"), _lean.importing():
        raise ImportError(f"enabled: {gc.isenabled()}")
    assert (gc.isenabled(), gc.get_freeze_count()) == (True, 0)
