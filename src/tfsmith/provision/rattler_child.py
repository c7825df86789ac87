"""Solves or installs with rattler, as a program: a JSON request in, a JSON reply out.

It is a child because rattler's threads cannot be cancelled, and would go on filling a prefix after
Ctrl-C, and because it takes its proxies and certificates only from the environment.
"""

import asyncio
import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

import rattler
from rattler.exceptions import SolverError

_RETRIES = 2


async def _solve(request: dict[str, Any], channel: str, client: rattler.Client) -> list[Any]:
    records = await rattler.solve(
        [channel],
        request["specs"],
        gateway=rattler.Gateway(cache_dir=Path(request["cache"]), client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    unchecked = [record.file_name for record in records if not record.sha256]
    if unchecked:
        raise ValueError(f"the channel gives no SHA-256 for {', '.join(unchecked)}")
    return [
        {"subdir": record.subdir, "file": record.file_name, "sha256": record.sha256.hex()}
        for record in sorted(records, key=lambda record: record.file_name)
        if record.sha256
    ]


async def _install(request: dict[str, Any], channel: str, client: rattler.Client) -> list[Any]:
    await rattler.install(
        [_record(package, channel) for package in request["packages"]],
        request["prefix"],
        cache_dir=Path(request["cache"]),
        client=client,
        execute_link_scripts=False,
        show_progress=False,
    )
    return []


def _record(package: dict[str, Any], channel: str) -> rattler.RepoDataRecord:
    name, version, build = package["identity"]
    record = rattler.PackageRecord(
        name,
        version,
        rattler.BuildString(build),
        build_number=0,
        subdir=package["subdir"],
        sha256=bytes.fromhex(package["sha256"]),
    )
    url = f"{channel}/{package['subdir']}/{package['file']}"
    return rattler.RepoDataRecord(record, package["file"], url, channel)


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    work = _solve if "specs" in request else _install
    try:
        channel = (request["channel"] or rattler.Channel("conda-forge").base_url).rstrip("/")
        config = rattler.Config.from_toml(f"tls-no-verify = {json.dumps(not request['verify'])}")
        client = rattler.Client.from_config(config, max_retries=_RETRIES)
        return {"packages": asyncio.run(work(request, channel, client))}
    except Exception as error:  # rattler's errors share no base class.
        return {"error": str(error), "unsolvable": isinstance(error, SolverError)}


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    print(json.dumps(_answer(json.load(sys.stdin))), flush=True)
    os._exit(0)  # Downloads that a failure left running would hold up a normal exit.
