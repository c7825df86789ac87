"""No TensorFlow: worker 1 does what the argument says, and the others wait for ever."""

import json
import os
import sys
import time

print("started")
if json.loads(os.environ["TF_CONFIG"])["task"]["index"] == 1:
    if sys.argv[1] == "raise":
        raise ValueError("shard 17 has no labels")
    if sys.argv[1] == "overeat":
        ballast = b"x" * (600 << 20)
time.sleep(3600)
