import pytest

from tfsmith.base.errors import UsageError
from tfsmith.releases.engine import load_runtime
from tfsmith.routes.engine.dtypes import numbers
from tfsmith.routes.engine.providers import Providers
from tfsmith.routes.engine.selection import Need, parse_ops

FLOAT, DOUBLE, INT32, COMPLEX, HALF = 1, 2, 3, 8, 19


def kept(choice):
    """How many registrations each kernel file keeps, bar the one that every build has."""
    return {
        file.removeprefix("t/kernels/"): len(texts)
        for file, texts in choice.registrations.items()
        if file not in ("t/kernels/arg.cc", "t/ops/all.cc")
    }


@pytest.mark.parametrize(
    ("dtype", "file", "spelling"),
    [
        (FLOAT, "scale_real", "float"),
        (INT32, "scale_real", "::int32"),
        (HALF, "scale_half", "half"),
    ],
)
def test_a_node_brings_one_registration_for_its_type(catalogue, dtype, file, spelling):
    choice = catalogue.choose([Need("Scale", "m", {"T": [dtype]})], frozenset({dtype}))
    assert kept(choice) == {f"{file}.cc": 1}
    (text,) = choice.registrations[f"t/kernels/{file}.cc"]
    assert spelling in text and "DEVICE_CPU" in text and "Label" not in text
    assert choice.ops == {"Scale", "_Arg"}


def test_a_default_kernel_serves_where_the_cpu_has_none(catalogue):
    assert kept(catalogue.choose([Need("Pick", "m", {})], frozenset())) == {"pick.cc": 1}


def test_a_named_op_comes_in_the_types_of_the_build(catalogue):
    assert kept(catalogue.choose(*parse_ops(["Scale"]))) == {"scale_real.cc": 2}
    assert kept(catalogue.choose(*parse_ops(["Scale:Float16"]))) == {
        "scale_real.cc": 2,
        "scale_half.cc": 1,
    }


def test_a_named_op_with_no_usual_type_brings_its_own(catalogue):
    choice = catalogue.choose(*parse_ops(["Spectrum"]))
    assert COMPLEX in choice.types_of("t/kernels/spectrum.cc")


def test_every_op_that_cannot_be_built_is_named_at_once(catalogue):
    needs = [
        Need("Query", "photo", {}),
        Need("GpuOnly", "photo", {}),
        Need("Scale", "photo", {"T": [DOUBLE]}),
        Need("Scales", "--ops"),
    ]
    with pytest.raises(UsageError) as raised:
        catalogue.choose(needs, frozenset())
    assert raised.value.message.splitlines()[1:] == [
        "  Query, for photo, needs sqlite3.h, from a library that trimmed builds leave out",
        "  GpuOnly, for photo, has no portable CPU kernel",
        "  Scale, for photo, has no CPU kernel for T=float64",
        "  Scales, for --ops, is not one of this release's portable ops (did you mean Scale?)",
    ]


@pytest.mark.parametrize(
    ("need", "extras"),
    [
        (Need("Scale", "m", {"T": [FLOAT]}), set()),
        (Need("Jpeg", "m", {}), {"images"}),
        (Need("StringLower", "m", {}), set()),
        (Need("StringLower", "m", {}, "utf-8"), {"unicode"}),
        (Need("UnicodeDecode", "m", {}, "UTF-16-BE"), {"unicode"}),
        (Need("UnicodeDecode", "m", {}, "Shift_JIS"), {"unicode", "converters"}),
        (*parse_ops(["UnicodeDecode"])[0], {"unicode", "converters"}),
    ],
)
def test_codecs_and_icu_come_only_with_an_op_that_needs_them(catalogue, need, extras):
    assert {extra.name for extra in catalogue.choose([need], frozenset()).all_extras} == extras


def test_a_helper_may_use_only_the_libraries_that_an_op_brought(index, catalogue):
    def helper(*needs):
        providers = Providers(index, load_runtime("2.14.1"), catalogue.choose(needs, frozenset()))
        providers.provide(["gif::Decode()"])
        return [unit for unit in providers.units() if unit.files == ("t/lib/gif.cc",)]

    (unit,) = helper(Need("Jpeg", "m", {}))
    assert "-isystemextras/giflib" in unit.flags and not helper()


def test_an_unknown_type_is_refused():
    with pytest.raises(UsageError, match="no data type real"):
        parse_ops(["Scale:real"])


def test_the_portable_set_leaves_out_what_cannot_be_built(catalogue):
    assert [need.op for need in catalogue.portable_needs()] == ["Scale"]


def test_models_with_the_same_use_of_a_file_share_its_object(catalogue):
    def names(*needs):
        return {unit.name for unit in catalogue.choose(needs, frozenset()).units()}

    scale = Need("Scale", "a", {"T": [FLOAT]})
    shared = names(scale) & names(scale, Need("Pick", "b", {}))
    assert sorted(name.rpartition("-")[0] for name in shared) == ["arg", "scale_real"]


def test_no_text_from_a_model_reaches_the_generated_code(catalogue):
    need = Need("Scale", '"; #include </etc/passwd>', {"T": [FLOAT], 'x") evil("': [FLOAT]})
    text = "".join(unit.text for unit in catalogue.choose([need], frozenset()).units())
    assert "Scale" in text and "passwd" not in text and "evil" not in text


@pytest.fixture
def linking(index, catalogue):
    choice = catalogue.choose([], frozenset())
    return choice, Providers(index, load_runtime("2.14.1"), choice)


@pytest.mark.parametrize(
    ("symbol", "file"),
    [
        ("tf::Slice<Eigen::ThreadPoolDevice, float, 2>::operator()(int)", "slice_2.cc"),
        ("tf::Fill<Eigen::ThreadPoolDevice, float>::operator()()", "fill.cc"),
        ("tf::Put<Eigen::ThreadPoolDevice, float, (tf::Op)1, 2>::operator()(int)", "put_2.cc"),
        ("vtable for tf::Table", "t/util/table.cc"),
    ],
)
def test_an_undefined_symbol_brings_the_file_that_defines_it(linking, symbol, file):
    choice, providers = linking
    assert providers.provide([symbol])
    assert kept(choice) == {file: 0}


def test_a_helper_is_rebuilt_for_a_type_that_no_tensor_has(linking):
    choice, providers = linking
    providers.provide(["tf::Fill<Eigen::ThreadPoolDevice, float>::operator()()"])
    assert providers.provide(["tf::Fill<Eigen::ThreadPoolDevice, double>::operator()()"])
    assert choice.types_of("t/kernels/fill.cc") - choice.types == numbers(["float64"])


def test_the_search_ends_when_no_file_is_left_to_try(linking):
    _, providers = linking
    assert [providers.provide(["vtable for tf::Table", "nobody()"]) for _ in "12"] == [True, False]


def test_a_third_party_library_is_compiled_only_on_demand(linking):
    _, providers = linking

    def has_re2():
        return any(unit.label == "third party re2" for unit in providers.units())

    assert not has_re2()
    assert providers.provide(["re2::RE2::~RE2()"]) and has_re2()
