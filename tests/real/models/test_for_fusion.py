"""What preparing does to a graph so that the runtime's kernels can take it."""

import pytest
from support.zoo import written_by

from tfsmith.models.official import releases
from tfsmith.models.prepare import prepare_models
from tfsmith.spec import Spec


@pytest.fixture(scope="module")
def files(context):
    both = (releases().runtime, releases().newest)
    return [path for each in both for path in written_by(context, each, "encoder.py").values()]


@pytest.fixture(scope="module")
def models(context, files):
    return prepare_models(context, Spec(models=tuple(files)))


def test_keras_2_s_layer_norm_becomes_plain_ops(models):
    assert {"Mean", "Rsqrt"} <= set(models[0].entry.ops)
    assert "FusedBatchNormV3" not in models[0].entry.ops
    assert not models[0].warnings


def test_keras_3_s_mask_is_not_spread_over_the_scores(models):
    assert "SelectV2" in models[1].entry.ops
    assert not {"Fill", "LogicalAnd"} & set(models[1].entry.ops)
    assert not models[1].warnings


def test_a_tight_tolerance_forbids_winograd(context, files, models):
    (tight,) = prepare_models(context, Spec(models=(files[0],), tolerance=5e-6))
    assert b"_tfsmith_exact" in tight.graph.read_bytes()
    assert b"_tfsmith_exact" not in models[0].graph.read_bytes()
