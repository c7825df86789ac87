"""Using a bundle as its user does: with the machine's own compilers, and a bare environment."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from support.cli import tfsmith

from tfsmith.base import process
from tfsmith.sdk.go.tool import provision_go
from tfsmith.verify.consumers import pkg_config_flags


def run(*command, cwd=None, **variables):
    result = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=process.child_environment({name: str(value) for name, value in variables.items()}),
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def tf_run(bundle, model, *options):
    """The outputs, by their files' names."""
    with tempfile.TemporaryDirectory() as out:
        run(bundle / "bin/tf-run", bundle / f"models/{model}.pb", *options, "--out", out)
        return {path.stem: np.load(path) for path in Path(out).iterdir()}


def results(bundle):
    checks = json.loads((bundle / "manifest.json").read_text())["checks"]
    return {check["name"]: check["result"] for check in checks}


def from_wheel(out, *options):
    tfsmith("build", "--from", "wheel", *options, "--out", out)
    return out


def moved(bundle, folder):
    """The bundle under an awkward path. Its files are shared: replace one, never edit it."""
    return shutil.copytree(bundle, folder / "我的 SDK", symlinks=True, copy_function=_link)


def _link(source, destination):
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy(source, destination)


def pkg_config(bundle, *arguments):
    return pkg_config_flags("pkg-config", bundle, "--cflags", "--libs", *arguments)


def go(context, *arguments, cwd):
    """No GOPATH, CGO_CFLAGS, CGO_LDFLAGS or LD_LIBRARY_PATH. The caches only save time."""
    return run(
        provision_go(context).prefix / "bin/go",
        *arguments,
        cwd=cwd,
        CC="gcc",  # conda-forge's build has cgo off, where the usual one has these defaults.
        CGO_ENABLED=1,
        GOCACHE=context.cache.folder("go-build"),
        GOMODCACHE=context.cache.folder("go-modules"),
        GOFLAGS="-trimpath -buildvcs=false -modcacherw",
        **({"GOPROXY": os.environ["GOPROXY"]} if "GOPROXY" in os.environ else {}),
    )


def needed(program):
    lines = run("readelf", "-d", program).splitlines()
    return {line.partition("[")[2].rstrip("]") for line in lines if "(NEEDED)" in line}
