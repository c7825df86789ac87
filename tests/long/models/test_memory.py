"""The memory that preparing a large model takes."""

import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest
from support import zoo

from tfsmith.models.official import releases

# In a process of its own, whose largest child is the worker. It leaves no gigabytes in the cache.
MEASURE = """
import resource, shutil, sys
from tfsmith.models.prepare import prepare_models
from tfsmith.provision.context import Context
from tfsmith.spec import Spec

(model,) = prepare_models(Context.create(), Spec(models=sys.argv[1], tolerance=sys.argv[2]))
model.graph.parent.with_suffix(".complete").unlink()
shutil.rmtree(model.graph.parent)
assert not model.warnings and "Mul" not in model.entry.ops, model
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


@pytest.fixture(scope="module", params=[153, 1500])
def heavy(request, context):
    with tempfile.TemporaryDirectory() as folder:
        script = Path(zoo.__file__).parent / "zoo_scripts/heavy.py"
        releases().runtime.run(context, script, folder, str(request.param))
        yield Path(folder), request.param * 1e6


@pytest.mark.parametrize("file", ["frozen.pb", "saved", "keras.h5"])
def test_it_is_under_six_times_the_models_size(heavy, file):
    folder, size = heavy
    uncached = f"0.0001{uuid.uuid4().int % 10**9:012}"  # The tolerance is in the cache's key.
    peak = int(subprocess.check_output([sys.executable, "-c", MEASURE, folder / file, uncached]))
    print(f"{file} of {size / 1e6:.0f} MB: {peak / 1e6:.0f} MB")
    assert size < peak < 6 * size
