"""Which checks a bundle gets, running them side by side, and remembering those that passed."""

import os
from collections.abc import Callable
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

from pydantic import TypeAdapter

from tfsmith.audit.checks import audit_check
from tfsmith.base.digests import cache_key, code_digest
from tfsmith.base.errors import TfsmithError
from tfsmith.bundle.manifest import Check, Manifest, read_manifest
from tfsmith.provision.context import Context
from tfsmith.sdk.workbench import Unavailable, Workbench
from tfsmith.targets.host import host_target
from tfsmith.verify.consumers import Consumers
from tfsmith.verify.embedded import check_programs, has_programs
from tfsmith.verify.files import check_architecture, check_files
from tfsmith.verify.models import check_models
from tfsmith.verify.saved_model import check_saved_models
from tfsmith.verify.version import check_version

Job = Callable[[], Check | list[Check]]

_CHECKS = TypeAdapter(list[Check])
_RECORD = "checks.json"
# A compiler that reads TensorFlow's headers takes about a gigabyte.
_MOST_AT_ONCE = 4


def verify(context: Context, bundle: Path) -> list[Check]:
    manifest = read_manifest(bundle)
    bundle = bundle.resolve()
    checks = context.cache.healing(
        lambda: _run_all(context, bundle, manifest, memory=None),
        failed=lambda checks: any(check.result == "failed" for check in checks),
    )
    return [check_files(bundle, manifest), *checks]


def verify_new(context: Context, bundle: Path, manifest: Manifest) -> list[Check]:
    """Check files that were hashed a moment ago. What identical files passed here is not rerun."""
    described = manifest.model_dump(include={"files", "models", "target", "tolerance", "route"})
    key = cache_key(described, host_target(), code_digest(__name__))
    hashed = Check(name="files", result="passed", detail=f"{len(manifest.files)} files hashed")
    return [hashed, *_run_all(context, bundle, manifest, key)]


def _run_all(context: Context, bundle: Path, manifest: Manifest, memory: str | None) -> list[Check]:
    jobs = _jobs(context, bundle, manifest)
    first = _run(context, "architecture", partial(check_architecture, bundle, manifest), memory)
    if first[0].result == "failed":  # A linker would only say "incompatible" and hide the cause.
        reason = "the architecture check failed"
        return first + [Check(name=name, result="not-run", detail=reason) for name in jobs]
    context.reporter.note(f"Verifying: {', '.join(jobs)}")
    # Its threads are daemons, unlike an executor's, so Ctrl-C does not wait for a compiler.
    with ThreadPool(min(os.cpu_count() or 1, _MOST_AT_ONCE)) as pool:
        results = pool.starmap(partial(_run, context, memory=memory), jobs.items(), chunksize=1)
    return first + [check for checks in results for check in checks]


def _jobs(context: Context, bundle: Path, manifest: Manifest) -> dict[str, Job]:
    full = manifest.route != "trimmed"
    bench = Workbench(context, manifest.built_for(), bundle / "lib" if full else None)
    jobs: dict[str, Job] = {**Consumers(bench, bundle, manifest).checks()}
    if bench.target.os == "macos" and (bundle / "lib").is_dir():
        from tfsmith.verify.macho import check_dylibs

        jobs["dylibs"] = partial(check_dylibs, bundle, manifest)
    if manifest.models and manifest.route != "lean":  # That has no tf-run, and its wheel runs them.
        jobs["models"] = lambda: check_models(bundle, manifest, bench.launcher())
    if "savedmodel" in manifest.want:
        jobs["savedmodel"] = partial(check_saved_models, bench, bundle, manifest)
    if has_programs(manifest):
        jobs["embed"] = lambda: check_programs(bundle, manifest, bench.launcher())
    if (bundle / "wheel").is_dir():
        from tfsmith.verify.wheel import check_wheel

        jobs["wheel"] = partial(check_wheel, context, bundle, manifest)
    if "python" in manifest.want:
        from tfsmith.verify.python import check_python

        jobs["python"] = partial(check_python, context, bundle, manifest)
    if (bundle / "java").is_dir():
        from tfsmith.verify.java import check_java

        jobs["java"] = partial(check_java, context, bundle, manifest)
    if manifest.route == "full" and (bundle / "lib").is_dir():
        jobs["version"] = partial(check_version, bundle, manifest)
    if "cuda" in manifest.tools:
        from tfsmith.verify.cuda import check_cuda

        jobs["cuda"] = partial(check_cuda, context, bundle, manifest)
    jobs["audit"] = partial(audit_check, bundle, bench.target)
    return jobs


def _run(context: Context, name: str, job: Job, memory: str | None) -> list[Check]:
    if memory and (kept := context.cache.find("checks", f"{memory}-{name}")):
        return _CHECKS.validate_json((kept / _RECORD).read_bytes())
    try:
        outcome = job()
    except Unavailable as error:
        return [Check(name=name, result="not-run", detail=error.message)]
    except TfsmithError as error:
        detail = "\n".join(filter(None, [error.message, error.hint]))
        return [Check(name=name, result="failed", detail=detail)]
    except (OSError, ValueError) as error:  # A file is missing or damaged.
        return [Check(name=name, result="failed", detail=str(error))]
    checks = outcome if isinstance(outcome, list) else [outcome]
    if memory and all(check.result == "passed" for check in checks):
        text = _CHECKS.dump_json(checks)
        context.cache.entry(
            "checks", f"{memory}-{name}", lambda to: (to / _RECORD).write_bytes(text)
        )
    return checks
