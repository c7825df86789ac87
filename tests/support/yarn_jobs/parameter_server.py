"""The server never returns. Each worker stores a variable on it, at the address in TF_CONFIG."""

import json
import os
import sys

import tensorflow.compat.v1 as tf
from helpers.greeting import GREETING

config = json.loads(os.environ["TF_CONFIG"])
role, index = config["task"]["type"], config["task"]["index"]
seen = {"config": config, "argv": sys.argv[1:], "set": os.environ["NOTE"], "module": GREETING}
print("RESULT", json.dumps(seen))

tf.disable_eager_execution()
server = tf.train.Server(config["cluster"], job_name=role, task_index=index)
if role == "ps":
    server.join()
with tf.device("/job:ps/task:0"):
    stored = tf.Variable(40 + index, name=f"of_{index}")
only_mine = tf.ConfigProto(device_filters=["/job:ps", f"/job:worker/task:{index}"])
with tf.Session(server.target, config=only_mine) as session:
    session.run(stored.initializer)
    print("stored", session.run(stored), "on", stored.device)
