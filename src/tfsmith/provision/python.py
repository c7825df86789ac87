"""Python environments: the interpreter from conda-forge, the packages through uv."""

from collections.abc import Sequence
from pathlib import Path

from tfsmith import process
from tfsmith.context import Context
from tfsmith.digests import cache_key
from tfsmith.errors import DownloadError
from tfsmith.provision.conda import PINS, conda_environment, host_subdir


def python_environment(
    context: Context, name: str, python: str, requirements: Sequence[str]
) -> Path:
    """The interpreter of a cached environment that holds `requirements`, checked by hash."""
    base = conda_environment(context, f"python-{python}", [f"python={python}"]) / "bin/python"
    pins = resolve(context, name, python, requirements, base)

    def fill(folder: Path) -> None:
        with context.reporter.task(f"Installing {name}"):
            uv(context, "venv", "--no-project", "--python", base, folder)
            uv(context, "pip", "sync", "--require-hashes", "--python", folder, pins)

    key = cache_key(base.parent.parent.name, pins.read_text())
    return context.cache.entry("python", f"{name}-{key}", fill) / "bin/python"


def resolve(
    context: Context, name: str, python: str, requirements: Sequence[str], interpreter: Path
) -> Path:
    """The pins for `requirements`. Without any, the first resolution is locked in the cache."""
    filename = f"{name}-{host_subdir()}-{cache_key(python, sorted(requirements))}.pypi.txt"
    if (PINS / filename).exists():
        return PINS / filename

    def lock(folder: Path) -> None:
        context.require_network(f"the package list for {name}")
        wanted = folder / "requirements.in"
        wanted.write_text("\n".join(requirements))
        options = ("--generate-hashes", "--no-header", "--no-annotate", "--only-binary=:all:")
        pins = uv(context, "pip", "compile", *options, "--python", interpreter, "-", input=wanted)
        (folder / filename).write_text(pins)

    return context.cache.entry("pins", filename.removesuffix(".txt"), lock) / filename


def uv(context: Context, *arguments: str | Path, input: Path | None = None) -> str:
    """Run uv with its cache inside ours, and return what it prints."""
    from uv import find_uv_bin

    variables = {
        "UV_CACHE_DIR": str(context.cache.folder("uv")),
        "UV_NO_CONFIG": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_OFFLINE": str(int(context.offline)),
    }
    if context.mirrors.pypi:
        variables["UV_DEFAULT_INDEX"] = context.mirrors.pypi
    try:
        return process.run(
            [find_uv_bin(), *arguments],
            env=process.child_environment(variables),
            input=input.read_text() if input else None,
        ).stdout
    except process.CommandError as error:
        raise DownloadError(
            f"cannot install Python packages: {error.message}",
            hint="Check the network and proxy settings, or set TFSMITH_PYPI_MIRROR.",
        ) from error
