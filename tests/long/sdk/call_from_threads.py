"""Runs each row of X.npy through the installed wheel's model, from eight threads, into Y.npy."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tfmodel

model, rows = tfmodel.load(), np.load(sys.argv[1])
with ThreadPoolExecutor(8) as pool:
    turns = [list(pool.map(lambda row: model(x=row[None])["y"][0], rows)) for _ in range(50)]
assert np.ptp(turns, axis=0).max() == 0
np.save(sys.argv[2], turns[0])
