"""A wheel of only the kernels that `--model` and `--ops` name."""

import json

from support.bundles import results, run
from support.cli import tfsmith

from tfsmith.models.official import releases

SAVE = """
import sys, tensorflow as tf
model = tf.Module()
model.w = tf.Variable([[1.0, -2.0], [3.0, -4.0]])
model.call = tf.function(lambda x: tf.nn.relu(x @ model.w), [tf.TensorSpec([None, 2])])
tf.saved_model.save(model, sys.argv[1], model.call)
"""

USE = """
import sys, tensorflow as tf
model = tf.saved_model.load(sys.argv[1])
print(model.call(tf.constant([[1.0, 1.0]])).numpy())
# Grappler would make one _UnaryOpsComposition of these, which has no kernel here.
print(tf.function(lambda x: tf.nn.relu(tf.floor(x)))(tf.constant(2.5)).numpy())
for use in (lambda: tf.sin(1.0), lambda: tf.floor(tf.constant(1, tf.float64))):
    try:
        use()
    except tf.errors.NotFoundError:
        print("no kernel")
"""


def test_it_loads_the_saved_model_and_has_no_other_kernels(context, folder):
    model, out = folder / "model", folder / "chosen"
    run(releases().runtime.interpreter(context), "-c", SAVE, model)
    tfsmith("build", "--lean", "--cpu=x86-64", "--model", model, "--ops=Floor", "--out", out)
    assert {"wheel-kernels", "wheel-model-model"} <= set(results(out))
    assert set(results(out).values()) == {"passed"}
    assert {"Floor", "Relu"} <= set(json.loads((out / "manifest.json").read_text())["ops"])
    tfsmith("env", out, "--out", folder / "chosen-env")
    printed = run(folder / "chosen-env/bin/python", "-c", USE, model)
    assert printed == "[[4. 0.]]\n2.0\nno kernel\nno kernel\n"
    (library,) = folder.glob("chosen-env/lib/python3.??/site-packages/tensorflow/*.so.2")
    print(f"the library has {library.stat().st_size:,} bytes")
    assert library.stat().st_size < 25e6
