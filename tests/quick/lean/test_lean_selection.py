import pytest

from tfsmith.base.errors import UsageError
from tfsmith.releases.engine.lean import load_lean
from tfsmith.routes.engine.index import Index, Kernel, SourceFile
from tfsmith.routes.lean.selection import Wanted, choose

FLOAT, DOUBLE, COMPLEX = 1, 2, 8


def file_of(op, *types):
    kernels = (Kernel(text=f"{op} {x}", op=op, device="CPU", types={"T": x}) for x in types)
    return SourceFile(kernels=tuple(kernels))


INDEX = Index(
    files={
        "const.cc": file_of("Const", FLOAT),
        "conv.cc": file_of("Conv2D", FLOAT, DOUBLE),
        "fft.cc": file_of("FFT", COMPLEX),
        "fused.cc": file_of("_FusedConv2D", FLOAT),
        "relu.cc": file_of("Relu", FLOAT),
    },
    portable=(),
)


def chosen(*ops, optional=()):
    return choose(INDEX, load_lean("2.14.1"), Wanted(ops, optional, (FLOAT,)), "select.h")


def test_an_op_brings_its_kernels_of_the_wanted_types_and_what_grappler_fuses_it_into():
    choice = chosen("Conv2D", "FFT", "Bitcast", optional=("MyCustomOp",))
    assert choice.ops == {"Bitcast", "Const", "Conv2D", "FFT", "_FusedConv2D"}
    assert choice.registrations == {
        "const.cc": {"Const 1"},
        "conv.cc": {"Conv2D 1"},
        "fft.cc": {"FFT 8"},
        "fused.cc": {"_FusedConv2D 1"},
    }


def test_every_op_without_a_kernel_is_named():
    with pytest.raises(UsageError, match="has none for XlaDot, XlaPad"):
        chosen("Relu", "XlaDot", "XlaPad")
