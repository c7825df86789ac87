import json

import pytest

from tfsmith.releases.engine import load_release
from tfsmith.routes.engine.index import Index, describe
from tfsmith.routes.engine.preprocess import Expansion
from tfsmith.routes.engine.selection import Catalogue


def kernels(*builders):
    return "".join(f"TFSMITH_KERNEL {json.dumps(builder)};\n" for builder in builders)


def ops(*names):
    return "".join(f"TFSMITH_OP {json.dumps(json.dumps(name))};\n" for name in names)


# What the preprocessor would give for a small tree.
SOURCES = {
    "t/ops/all.cc": ops("Scale", "Pick", "Jpeg", "Query", "GpuOnly", "Spectrum", "_Arg")
    + ops("StringLower", "UnicodeDecode"),
    "t/kernels/scale_real.cc": kernels(
        'Name("Scale").Device(DEVICE_CPU).TypeConstraint<float>("T")',
        'Name("Scale") .Device(DEVICE_CPU) .TypeConstraint< ::tensorflow::int32>("T")',
        'Name("Scale").Device(DEVICE_GPU).TypeConstraint<double>("T")',
        'Name("Scale").Device(DEVICE_DEFAULT).TypeConstraint<int32>("T")',
        'Name("Scale").Device(DEVICE_CPU).TypeConstraint<float>("T").Label("slow")',
    ),
    "t/kernels/scale_half.cc": kernels(
        'Name("Scale").Device(DEVICE_CPU).TypeConstraint<Eigen::half>("T")'
    ),
    "t/kernels/pick.cc": kernels('Name("Pi" "ck").Device(DEVICE_DEFAULT)'),
    "t/kernels/arg.cc": "const char* const kOp = Library::kArgOp;"
    + kernels("Name(kOp).Device(DEVICE_CPU)"),
    "t/kernels/jpeg.cc": 'TFSMITH_MISSING "jpeglib.h";'
    + kernels('Name("Jpeg").Device(DEVICE_CPU)'),
    "t/kernels/query.cc": 'TFSMITH_MISSING "sqlite3.h";'
    + kernels('Name("Query").Device(DEVICE_CPU)'),
    "t/kernels/lower.cc": kernels('Name("StringLower").Device(DEVICE_CPU)'),
    "t/kernels/decode.cc": 'TFSMITH_MISSING "unicode/ucnv.h";'
    + kernels('Name("UnicodeDecode").Device(DEVICE_CPU)'),
    "t/lib/gif.cc": 'TFSMITH_MISSING "gif_lib.h"; namespace gif { int Decode() {} }',
    "t/kernels/spectrum.cc": kernels(
        'Name("Spectrum").Device(DEVICE_CPU).TypeConstraint<std::complex<float>>("T")'
    ),
    "t/kernels/fill.cc": "template <class T> void Fill<CPUDevice, T>::operator()() {}"
    "template struct Fill<CPUDevice, float>; template struct Fill<CPUDevice, double>;",
    "t/kernels/slice_1.cc": "template struct Slice<CPUDevice, float, 1>;",
    "t/kernels/slice_2.cc": "template struct Slice<CPUDevice, float, 2>;",
    "t/kernels/put_1.cc": "template int Put<CPUDevice, float, Op::ADD, 1>::operator()(int);",
    "t/kernels/put_2.cc": "template int Put<CPUDevice, float, Op::ADD, 2>::operator()(int);",
    "t/util/table.cc": "namespace tf { Table::~Table() {} }",
}


@pytest.fixture
def index():
    files = {
        name: describe(Expansion(name, text, text), {"kArgOp": "_Arg"})
        for name, text in SOURCES.items()
    }
    portable = tuple(f"t/kernels/{x}.cc" for x in ("jpeg", "query", "scale_real", "spectrum"))
    return Index(files=files, portable=portable)


@pytest.fixture
def catalogue(index):
    return Catalogue(index, load_release("2.14.1").model_copy(update={"always": ("_Arg",)}))
