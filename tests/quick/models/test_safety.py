import pytest

from tfsmith.models.safety import code_in_keras_config, reaches_outside


def layer(kind, module="keras.layers", **config):
    return {"class_name": kind, "module": module, "config": {"name": "it", **config}}


def model(*layers):
    inner = layer("Sequential", "keras", layers=list(layers))
    return layer("Functional", "keras.src.models.functional", layers=[inner])


@pytest.mark.parametrize(
    ("part", "words"),
    [
        (layer("Lambda"), "the Lambda layer 'it'"),
        (layer("TimeDistributed", layer=layer("Lambda", None)), "Lambda"),
        (layer("TFSMLayer"), "TFSMLayer"),
        (layer("Mine", "my_layers"), "Mine from the Python module 'my_layers'"),
        (layer("Mine", "keras_extras"), "keras_extras"),
        (
            layer("Dense", activation={"class_name": "function", "module": "os", "config": "stat"}),
            "stat from the Python module 'os'",
        ),
        (layer("get_file", "keras.utils"), "keras.utils"),
        (layer("TFOpLambda", function="io.write_file"), "tf.io.write_file"),
        (layer("TFOpLambda", function="compat.v1.load_op_library"), "load_op_library"),
        (layer("TensorFlowOpLayer", node_def={"op": "WriteFile"}), "WriteFile"),
    ],
)
def test_code_is_found_at_any_depth(part, words):
    (found,) = code_in_keras_config(model(part))
    assert words in found


def test_ordinary_models_hold_no_code():
    config = model(
        layer("Dense", kernel_initializer=layer("Zeros", "keras.initializers")),
        layer("Add", "keras.src.ops.numpy"),
        layer("TFOpLambda", "keras.src.layers.core.tf_op_layer", function="__operators__.add"),
        layer("TFOpLambda", function="compat.v1.transpose"),
    )
    config["compile_config"] = {"loss": layer("Mine", "my_losses")}
    assert list(code_in_keras_config(config)) == []


def test_ops_that_reach_outside():
    assert all(map(reaches_outside, ["WriteFile", "SaveV2", "DebugIdentityV2", "CacheDatasetV2"]))
    assert not any(map(reaches_outside, ["Conv2D", "RestoreV2", "ReadFile", "DeepCopy"]))
    assert reaches_outside("PrintV2", b"file:///log") and not reaches_outside("PrintV2", b"stderr")
