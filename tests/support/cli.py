"""Running tfsmith as a user does."""

import json
import os
import subprocess
import sys

TFSMITH = [sys.executable, "-m", "tfsmith"]


def tfsmith(*arguments, status=0, cwd=None, env=None, input=None):
    """Run the command line in a child, and check its exit status."""
    result = subprocess.run(
        [*TFSMITH, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | (env or {}),
        input=input,
    )
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result


def tfsmith_json(*arguments, **options):
    return json.loads(tfsmith(*arguments, "--json", **options).stdout)
