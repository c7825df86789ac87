import json

import pytest

from tfsmith.bundle.contents import hash_files, list_files
from tfsmith.bundle.manifest import Manifest, write_manifest

LINUX = {"name": "linux-x86_64", "os": "linux", "arch": "x86_64", "cpu": "x86-64-v2"}


@pytest.fixture
def make_bundle():
    """Write `files` and a manifest that lists them."""

    def make(folder, files, **fields):
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        fields = {"tensorflow": "2.14.1", "route": "trimmed", "target": LINUX} | fields
        write_manifest(folder, Manifest(files=hash_files(folder, list_files(folder)), **fields))
        return folder

    return make


@pytest.fixture
def edit_manifest():
    def edit(bundle, **changes):
        path = bundle / "manifest.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return edit
