# mypy: ignore-errors
"""What tfsmith adds to a lean `tensorflow` package. It runs on Python 3.9 and later."""

import contextlib
import functools
import gc
import importlib.machinery
import importlib.util
import sys
from pathlib import Path

_FEATURES_OF_LEVEL = {
    "x86-64-v2": ("SSE42", "POPCNT"),
    "x86-64-v3": ("AVX2", "FMA3"),
    "x86-64-v4": ("AVX512_SKX",),
}


class LeftOutError(NotImplementedError):
    """The program asked for a part of TensorFlow that a lean build does not have."""


def refuse(feature):
    raise LeftOutError(
        f"{feature} is left out of this TensorFlow, which was built with `tfsmith build --lean`. "
        "The full route has it: run `tfsmith build` without --lean, or install the official wheel."
    )


def absent(feature):
    """A module's `__getattr__`. Each name is a class, since importers subclass some of them."""

    @functools.cache
    def attribute(name):
        if name.startswith("__"):
            raise AttributeError(name)
        return type(name, (), {"__new__": lambda *_, **__: refuse(feature)})

    return attribute


@contextlib.contextmanager
def importing():
    """The import makes half a million lasting objects, and collecting among them finds little."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This moves them to the oldest generation, without a look at each.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


def load(module, library, entry, cpu):
    """Make `module` the native one that `library` creates in `PyInit_<entry>`."""
    _check_processor(cpu)
    name = f"{module.rpartition('.')[0]}.{entry}"
    path = str(Path(__file__).with_name(library))
    loader = importlib.machinery.ExtensionFileLoader(name, path)
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    sys.modules[module] = importlib.util.module_from_spec(spec)


@functools.cache
def _check_processor(level):
    """The library's start-up code would die of an illegal instruction, and say nothing."""
    from numpy.core._multiarray_umath import __cpu_features__ as present

    if missing := [name for name in _FEATURES_OF_LEVEL.get(level, ()) if not present[name]]:
        raise ImportError(
            f"This TensorFlow was built for {level}, and this processor lacks "
            f"{' and '.join(missing)}. Build it again with `tfsmith build --lean --cpu x86-64`."
        )


def without_xla(function, jit_compile):
    """Keras asks for XLA by itself in one place: grouped convolutions have no CPU gradient."""
    if jit_compile and getattr(function, "__name__", "") == "_jit_compiled_convolution_op":
        return _jit_compiled_convolution_op, None
    return function, jit_compile


def _jit_compiled_convolution_op(self, inputs, kernel):
    import tensorflow as tf

    axis = -1 if self.data_format == "channels_last" else -1 - self.rank
    groups = tf.split(inputs, self.groups, axis), tf.split(kernel, self.groups, -1)
    return tf.concat(list(map(self.convolution_op, *groups)), axis)


def without_tensorboard(summary):
    """Fill in `tf.summary`, whose functions for each kind of data are in TensorBoard's package."""

    def needs_extra(*_, **__):
        raise ImportError(
            "This kind of summary needs TensorBoard: install `tensorflow[tensorboard]`."
        )

    summary.scalar = _scalar
    summary.audio = summary.histogram = summary.image = summary.text = needs_extra


def _scalar(name, data, step=None, description=None):
    """Write one number to the default summary writer."""
    import tensorflow as tf

    metadata = tf.compat.v1.SummaryMetadata(summary_description=description)
    metadata.plugin_data.plugin_name = "scalars"
    with tf.summary.experimental.summary_scope(name, "scalar_summary", [data, step]) as (tag, _):
        tf.debugging.assert_scalar(data)
        return tf.summary.write(tag, tf.cast(data, tf.float32), step, metadata)
