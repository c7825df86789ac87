import pytest


@pytest.fixture(autouse=True)
def no_hadoop(monkeypatch, tmp_path):
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path / "no-cluster"))


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A script, with the skeleton of an environment beside it."""
    for folder in ("conda-meta", "bin", "lib/python3.9/site-packages/grpcio-1.60.0.dist-info"):
        (tmp_path / "env" / folder).mkdir(parents=True)
    (tmp_path / "env/bin/python").touch()
    (tmp_path / "train.py").touch()
    monkeypatch.chdir(tmp_path)
    return tmp_path
