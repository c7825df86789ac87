"""Stock kernels whose loops are ours, against official TensorFlow."""

import pytest
from support.cli import tfsmith
from support.zoo import written_by

from tfsmith.bundle.manifest import read_manifest
from tfsmith.models.official import releases
from tfsmith.provision.context import Context
from tfsmith.verify.models import check_models


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    (model,) = written_by(Context.create(), releases().runtime, "replaced.py").values()
    out = tmp_path_factory.mktemp("replaced") / "bundle"
    tfsmith("build", "--model", model, "--out", out)
    return out


@pytest.mark.parametrize("vectors", ["", "TFSMITH_VECTORS=sse"])
def test_they_agree_with_nothing_fused(bundle, vectors):
    manifest = read_manifest(bundle)
    assert {"Einsum", "Conv2D", "Conv2DBackpropInput", "Transpose", "Tile"} <= set(manifest.ops)
    (check,) = check_models(bundle, manifest, ["env", "TFSMITH_FUSION=0", *vectors.split()])
    assert check.result == "passed", check.detail
