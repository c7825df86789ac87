"""Each worker sees other data and starts from other weights, so only all-reduce unites them."""

import json
import os

import numpy as np
import tensorflow as tf

index = json.loads(os.environ["TF_CONFIG"])["task"]["index"]
mirrored = getattr(tf.distribute, "MultiWorkerMirroredStrategy", None)
strategy = (mirrored or tf.distribute.experimental.MultiWorkerMirroredStrategy)()

random = np.random.RandomState(index)
features = random.normal(size=(64, 3)).astype("float32")
labels = features.dot(np.float32([[2], [-3], [0.5]])) + 0.1 * index
with strategy.scope():
    weights = tf.Variable(random.normal(size=(3, 1)).astype("float32"))
    optimizer = tf.keras.optimizers.SGD(0.1)


def replica_step():
    with tf.GradientTape() as tape:
        error = tf.reduce_mean((tf.matmul(features, weights) - labels) ** 2)
        loss = error / strategy.num_replicas_in_sync
    optimizer.apply_gradients([(tape.gradient(loss, weights), weights)])
    return tf.distribute.get_replica_context().all_reduce("SUM", loss)


@tf.function
def step():
    return strategy.run(replica_step)


losses = [float(step()) for _ in range(40)]
result = {
    "replicas": strategy.num_replicas_in_sync,
    "losses": losses,
    "weights": weights.numpy().ravel().tolist(),
}
print("RESULT", json.dumps(result))
