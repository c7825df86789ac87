import subprocess
from pathlib import Path

import pytest

from tfsmith.provision.toolchain import clang_toolchain
from tfsmith.targets.resolve import resolve_target

SOURCES = Path(__file__).parent / "sources"


@pytest.fixture(scope="session")
def x86(context):
    return clang_toolchain(context, resolve_target("linux-x86_64"))


@pytest.fixture(scope="session")
def arm(context):
    return clang_toolchain(context, resolve_target("linux-aarch64"))


@pytest.fixture
def make(tmp_path):
    """Runs a compiler in the test's folder. Sources are named as they are in `sources`."""

    def make(name, compiler, *arguments):
        arguments = [SOURCES / a if str(a).endswith((".c", ".cc")) else a for a in arguments]
        subprocess.run([*compiler, *arguments, "-o", name], cwd=tmp_path, check=True)
        return tmp_path / name

    return make
