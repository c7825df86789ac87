"""The programs of `--embed`, on each model's stored inputs."""

from collections.abc import Sequence
from pathlib import Path

from tfsmith.bundle.manifest import Check, Manifest
from tfsmith.sdk.embedding import program_file
from tfsmith.verify.models import check_models, summarised


def has_programs(manifest: Manifest) -> bool:
    programs = {program_file(model) for model in manifest.models} - {"bin/tf-run"}
    return bool(programs & manifest.files.keys())


def check_programs(bundle: Path, manifest: Manifest, launcher: Sequence[str]) -> Check:
    checks = check_models(bundle, manifest, launcher, lambda model: [program_file(model)])
    return summarised("embed", checks, "with the weights inside, programs")
