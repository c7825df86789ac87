from pathlib import Path

import pytest

from tfsmith.audit.report import audit
from tfsmith.targets.resolve import resolve_target


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files into the current folder, which is the test's own."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, data in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(data)

    return write


@pytest.fixture
def audited(write):
    """Writes files and audits them, or only those in `paths`."""

    def audited(files, target=None, paths=None):
        write(files)
        machine = resolve_target(target) if isinstance(target, str) else target
        return audit([Path(name) for name in paths or files], machine)

    return audited
