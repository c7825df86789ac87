"""Usage: python __main__.py open|finish FOLDER..."""

import gc
import importlib.util
import sys
from pathlib import Path


def _import_tfsmith() -> None:
    """Not through `sys.path`: the folder that holds tfsmith also holds another Python's NumPy."""
    package = Path(__file__).parents[2] / "__init__.py"
    spec = importlib.util.spec_from_file_location("tfsmith", package)
    assert spec and spec.loader
    sys.modules["tfsmith"] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)


if __name__ == "__main__":
    _import_tfsmith()
    # What TensorFlow's import makes is never garbage, and takes long to search for it.
    gc.disable()
    from tfsmith.models.worker import steps

    gc.freeze()
    gc.enable()
    steps.main(sys.argv[1], [Path(folder) for folder in sys.argv[2:]])
