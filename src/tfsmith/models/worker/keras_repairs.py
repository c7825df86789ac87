"""Keras layers that run rightly, but trace into a wrong graph when a size is open."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import tensorflow as tf


@contextmanager
def repaired_layers() -> Iterator[None]:
    """For tracing only, so that the graph is still checked against Keras as it is."""
    import keras

    layer = keras.layers.TimeDistributed
    own_call = layer.call

    # Keras 3 takes as many steps as the batch has rows. One call on all steps is also faster.
    def call(self: Any, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        if not hasattr(self.layer, "_call_has_mask_arg") or inputs.shape[1] is not None:
            return own_call(self, inputs, training=training, mask=mask)
        options = {"training": training} if self.layer._call_has_training_arg else {}
        if self.layer._call_has_mask_arg and mask is not None:
            options["mask"] = _with_leading_axes(mask, 2, [-1])
        steps = self.layer.call(_with_leading_axes(inputs, 2, [-1]), **options)
        return _with_leading_axes(steps, 1, _sizes(inputs)[:2])

    with mock.patch.object(layer, "call", call):
        yield


def _with_leading_axes(tensor: Any, replaced: int, sizes: list[Any]) -> Any:
    return tf.reshape(tensor, [*sizes, *_sizes(tensor)[replaced:]])


def _sizes(tensor: Any) -> list[Any]:
    """Numbers where they are known, so that a reshaped tensor keeps its static shape."""
    at_run_time = tf.shape(tensor)
    return [at_run_time[axis] if size is None else size for axis, size in enumerate(tensor.shape)]
