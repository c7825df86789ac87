import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tfsmith.cache import Cache

KILLED_WHILE_FILLING = """
import os, pathlib, sys
from tfsmith.cache import Cache
def fill(folder):
    (folder / "half").touch()
    os.kill(os.getpid(), 9)
Cache(pathlib.Path(sys.argv[1])).entry("things", "one", fill)
"""


def test_an_entry_that_a_kill_cut_short_is_made_again(tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_FILLING, tmp_path])
    assert killed.returncode == -signal.SIGKILL and (tmp_path / "things/one/half").exists()
    folder = Cache(tmp_path).entry("things", "one", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]


def test_of_many_who_want_an_entry_one_fills_it(tmp_path):
    fills = []
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: Cache(tmp_path).entry("things", "one", fills.append), range(8)))
    assert fills == [tmp_path / "things/one"]
