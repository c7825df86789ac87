"""tf-run's command line and its .npy files. Most graphs here just give their input back."""

import io
import json
import re
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.graphs import TYPES, graph, node, placeholder, signature, type_attribute

NUMERIC = [name for name in TYPES if name not in ("string", "qint8", "bfloat16")]
X = np.arange(6, dtype=np.float32).reshape(2, 3)
FLOAT = type_attribute("float32")


def echo(dtype="float32", shape=None, output="y"):
    copy = node("copy", "Identity", "x", T=type_attribute(dtype))
    return graph(placeholder("x", dtype, shape), copy, signature({"x": "x:0"}, {output: "copy:0"}))


def pair(first="a", second="b", outputs=("p", "q")):
    tensors = ("a:0", "b:0")
    ports = (dict(zip(names, tensors, strict=True)) for names in ((first, second), outputs))
    return graph(placeholder("a"), placeholder("b"), signature(*ports))


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asanyarray(array), version)
    return stream.getvalue()


def header(dictionary, data=b""):
    return b"\x93NUMPY\1\0" + len(dictionary).to_bytes(2, "little") + dictionary.encode() + data


def header_for(shape, descr="<f4", data=b""):
    return header(f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}", data)


class TfRun:
    def __init__(self, program, folder):
        self.program, self.folder = program, folder
        (folder / "x.npy").write_bytes(npy(X))

    def __call__(self, model, *arguments, **options):
        (self.folder / "m.pb").write_bytes(model)
        command = [self.program, "m.pb", *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, env={}, **options)

    def succeeds(self, model, *arguments, **options):
        result = self(model, *arguments, **options)
        assert (result.returncode, result.stderr) == (0, b"")
        return result.stdout

    def refuses(self, model, *arguments):
        result = self(model, *arguments, "--out", "out")
        assert (result.returncode, result.stdout) == (2, b""), result.stderr
        assert not list(self.folder.glob("out/*"))
        return result.stderr.decode()

    def round_trip(self, content, dtype="float32"):
        (self.folder / "x.npy").write_bytes(content)
        assert self.succeeds(echo(dtype), "--input", "x.npy", "--out", "out") == b""
        return np.load(self.folder / "out/y.npy")


@pytest.fixture
def tf_run(trimmed_bundle, tmp_path):
    return TfRun(trimmed_bundle / "bin/tf-run", tmp_path)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("dtype", NUMERIC)
def test_every_type_in_every_layout(tf_run, dtype):
    values = np.arange(24).reshape(2, 3, 4)
    array = (values * (1 + 2j) if "complex" in dtype else values).astype(dtype)
    swapped = array.astype(array.dtype.newbyteorder(">"))
    for stored in (array, swapped, np.asfortranarray(array), np.asfortranarray(swapped)):
        assert_same(tf_run.round_trip(npy(stored), dtype), array)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 20])
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version_and_odd_shapes(tf_run, shape, version):
    array = np.full(shape, 7, np.float32)
    assert_same(tf_run.round_trip(npy(array, version)), array)


def test_header_from_python_2(tf_run):
    assert_same(tf_run.round_trip(header_for("(2L, 3L)", data=X.tobytes())), X)


@pytest.mark.parametrize("dtype", ["<U50", ">U50"])
def test_text_becomes_utf8(tf_run, dtype):
    words = np.array([["", "é中😀"], ["a\0b", "long " * 10]], dtype, order="F")
    assert_same(tf_run.round_trip(npy(words), "string"), np.char.encode(words, "utf-8"))


@pytest.mark.parametrize("words", [[b"\xff\0x", b""], b"one", np.empty((0, 2), "S1"), [b""]])
def test_bytes_stay_bytes(tf_run, words):
    assert_same(tf_run.round_trip(npy(words), "string"), np.array(words))


def test_types_that_numpy_lacks(tf_run):
    rounded = tf_run.round_trip(npy(np.float32([1.001, 1.007, -np.inf, np.nan])), "bfloat16")
    assert_same(rounded, np.float32([1, 1.0078125, -np.inf, np.nan]))
    assert_same(tf_run.round_trip(npy(np.int8([-3])), "qint8"), np.int8([-3]))


BAD_FILES = {
    "expected shape [?, 3], given [3, 2]": npy(X.reshape(3, 2)),
    "given [3]. Add the batch axis": npy(X[0]),
    "expected type float32, given float64": npy(X.astype(np.float64)),
    "expected type float32, given string": npy(["a"]),
    "object array": npy(np.array([{}])),
    "structured array": npy(np.zeros(2, "f4,i4")),
    "no type like NumPy's '<M8[s]'": npy(np.zeros(2, "M8[s]")),
    ".npz": b"PK\3\4" + bytes(40),
    "not a .npy file": b"1,2,3\n",
    "empty": b"",
    "truncated in its header": npy(X)[:40],
    "needs 24 bytes of data, and it has 23": npy(X)[:-1],
    "it has 25. It was probably copied in text mode": npy(X).replace(b"\n", b"\r\n"),
    "several arrays": npy(X) + npy(X),
    "too long: shape [2, 3] needs 24 bytes of data, and it has 28": npy(X) + bytes(4),
    "version 9": b"\x93NUMPY\x09\0" + bytes(20),
    "longer than 65535": b"\x93NUMPY\2\0\xff\xff\xff\xff",
    "damaged": header_for("(-1, 3)"),
    "impossibly large": header_for((2**40, 2**40, 0)),
    "more than 64 axes": header_for((1,) * 65),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_input_is_named(tf_run, message):
    (tf_run.folder / "bad.npy").write_bytes(BAD_FILES[message])
    error = tf_run.refuses(echo(shape=[-1, 3]), "--input", "bad.npy")
    assert error.startswith("tf-run: input 'x' (bad.npy): ")
    assert message in error


def test_text_that_utf8_cannot_hold(tf_run):
    (tf_run.folder / "x.npy").write_bytes(npy(["\ud800"]))
    assert "U+D800" in tf_run.refuses(echo("string"), "--input", "x.npy")


def test_damaged_files_never_crash_it(tf_run):
    @given(st.booleans(), st.integers(0, 130), st.binary(max_size=3), st.integers(0, 3))
    def check(damage_model, at, inserted, removed):
        whole = echo() if damage_model else npy(X)
        damaged = whole[:at] + inserted + whole[at + removed :]
        model, content = (damaged, npy(X)) if damage_model else (echo(), damaged)
        result = tf_run(model, "--input", "/dev/stdin", "--out", "out", input=content)
        assert result.returncode in (0, 1, 2)
        assert (b"tf-run: " in result.stderr) == bool(result.returncode)

    check()


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["a=x.npy"], "input 'b' is missing"),
        (["a=x.npy", "a=x.npy"], "input 'a' is given twice"),
        (["c=x.npy"], "no input 'c'"),
        (["x.npy"], "NAME=FILE.npy.\nThe model takes:\n  a: float32 of any shape\n  b: "),
        (["a=gone.npy"], "input 'a' (gone.npy): cannot open it: No such file"),
        (["a=."], "it is a folder"),
    ],
)
def test_inputs_must_match_the_signature(tf_run, inputs, message):
    assert message in tf_run.refuses(pair(), *(f"--input={each}" for each in inputs))


@pytest.mark.parametrize("argument", ["lr=1.npy", "x=lr=1.npy", "x=2.npy"])
def test_a_path_may_hold_an_equals_sign(tf_run, argument):
    for name in ("lr=1.npy", "x=2.npy"):
        np.save(tf_run.folder / name, -X)
    tf_run.succeeds(echo(), "--input", argument, "--out", "out")
    assert_same(np.load(tf_run.folder / "out/y.npy"), -X)


def test_a_name_may_hold_one_too(tf_run):
    np.save(tf_run.folder / "z.npy", -X)
    tf_run.succeeds(pair("k", "k=v"), "--input=k=v=z.npy", "--input=k=x.npy", "--out=结果 1/new/")
    assert_same(np.load(tf_run.folder / "结果 1/new/p.npy"), X)
    assert_same(np.load(tf_run.folder / "结果 1/new/q.npy"), -X)


def test_outputs_stay_inside_the_folder(tf_run):
    out = tf_run.folder / "out"
    out.mkdir()
    (out / ".._a_b.npy").symlink_to("../victim")
    tf_run.succeeds(echo(output="../a\nb"), "--input", "x.npy", "--out", "out")
    assert names_in(tf_run.folder) == ["m.pb", "out", "x.npy"]
    assert names_in(out) == [".._a_b.npy"]
    assert (out / ".._a_b.npy").stat().st_mode == (tf_run.folder / "x.npy").stat().st_mode


def test_outputs_that_would_share_a_file(tf_run):
    error = tf_run.refuses(pair(outputs=("p/q", "p_q")), "--input=a=x.npy", "--input=b=x.npy")
    assert "both be written to p_q.npy" in error


def test_a_failed_write_leaves_the_earlier_results(tf_run):
    np.save(tf_run.folder / "big.npy", np.zeros(9000, np.float32))
    tf_run.succeeds(pair(), "--input=a=x.npy", "--input=b=x.npy", "--out=out")
    np.save(tf_run.folder / "x.npy", -X)
    result = tf_run(
        pair(),
        *("--input=a=x.npy", "--input=b=big.npy", "--out=out"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert result.returncode == 1
    assert b"output 'q': cannot write out/q.npy" in result.stderr
    assert names_in(tf_run.folder / "out") == ["p.npy", "q.npy"]
    assert_same(np.load(tf_run.folder / "out/p.npy"), X)


def test_out_cannot_be_a_file(tf_run):
    result = tf_run(echo(), "--input=x.npy", "--out=x.npy/deep")
    assert result.returncode == 2
    assert b"x.npy: a file has that name" in result.stderr


def test_outputs_may_repeat_an_input_or_each_other(tf_run):
    ports = signature({"x": "x:0"}, {"same": "x:0", "twice": "sum:0", "again": "sum:0"})
    model = graph(placeholder("x"), node("sum", "AddV2", "x", "x", T=FLOAT), ports)
    tf_run.succeeds(model, "--input=x.npy", "--out=out", "--repeat=2")
    for name, expected in {"same": X, "twice": 2 * X, "again": 2 * X}.items():
        assert_same(np.load(tf_run.folder / f"out/{name}.npy"), expected)


def test_a_graph_with_no_signature(tf_run):
    nodes = (
        node("net/mid", "Identity", "x", T=FLOAT),
        node("net/y", "Identity", "net/mid", T=FLOAT),
    )
    tf_run.succeeds(graph(placeholder("x"), *nodes), "--input=x.npy", "--out=out")
    assert names_in(tf_run.folder / "out") == ["net_y.npy"]


def test_inputs_that_only_the_model_can_judge(tf_run):
    np.save(tf_run.folder / "z.npy", X.T)
    model = graph(placeholder("a"), placeholder("b"), node("y", "AddV2", "a", "b", T=FLOAT))
    error = tf_run.refuses(model, "--input=a=x.npy", "--input=b=z.npy")
    assert "'a' [2, 3], 'b' [3, 2]: Incompatible shapes" in error


BAD_MODELS = {
    "empty": b"",
    "truncated": echo()[:-9],
    "TensorFlow Lite": b"\x1c\0\0\0TFL3" + bytes(20),
    "a SavedModel": b"\x08\x01\x12\x02\x0a\x00",
    "text form": b'node {\n  name: "x"\n}\n',
    "computes no output": graph(placeholder("x")),
    "built without": echo() + node("z", "NoSuchOp"),
    "format 2": graph(placeholder("x"), signature({"x": "x:0"}, {"y": "x:0"}, format=2)),
    "damaged at w:0": graph(placeholder("x"), signature({"x": "w:0"}, {"y": "x:0"})),
}


@pytest.mark.parametrize("message", BAD_MODELS)
def test_a_bad_model_is_named(tf_run, message):
    error = tf_run.refuses(BAD_MODELS[message], "--input=x.npy")
    assert error.startswith("tf-run: model m.pb: ")
    assert message in error


def test_the_init_node_is_run(tf_run):
    model = graph(placeholder("x"), signature({"x": "x:0"}, {"y": "x:0"}, init="absent"))
    result = tf_run(model, "--input=x.npy", "--out=out")
    assert result.returncode == 1
    assert b"cannot initialise the model" in result.stderr


@pytest.mark.parametrize("mistake", ["--threads=0", "--threads=2x", "--repeat=", "--fast", "b.npy"])
def test_a_mistaken_option_is_named(tf_run, mistake):
    assert mistake.partition("=")[0] in tf_run.refuses(echo(), "--input=x.npy", mistake)


def test_help_and_the_docs_list_the_same_options(tf_run):
    page = (Path(__file__).parents[3] / "docs/reference/tf-run.md").read_text()
    lines = tf_run.succeeds(b"", "--help").decode().splitlines()
    in_help = {line.split()[0] for line in lines if line.startswith("  --")}
    assert in_help == set(re.findall(r"^\| `(--\w+)", page, re.MULTILINE))
    assert "--input" in in_help


def test_repeat_reports_latency(tf_run):
    report = json.loads(tf_run.succeeds(echo(), "--input=x.npy", "--repeat=5", "--threads=1"))
    assert report["runs"] == 5
    assert report["min_ms"] <= report["median_ms"] <= report["p90_ms"] <= report["max_ms"]


def test_profile_counts_the_calls_of_each_op(tf_run):
    sums = (node("a", "AddV2", "x", "x", T=FLOAT), node("b", "AddV2", "a", "x", T=FLOAT))
    model = graph(placeholder("x"), *sums, node("square", "Mul", "x", "x", T=FLOAT))
    report = json.loads(tf_run.succeeds(model, "--input=x.npy", "--profile"))
    assert report["runs"] == 10
    # The sums are fused into one call.
    assert {each["op"]: each["calls"] for each in report["profile"]}["FusedElementwise"] == 2
    times = [each["ms"] for each in report["profile"]]
    assert times == sorted(times, reverse=True)


def test_describe_agrees_with_the_manifest(tf_run, trimmed_bundle):
    models = json.loads((trimmed_bundle / "manifest.json").read_text())["models"]
    assert models
    for model in models:
        content = (trimmed_bundle / model["file"]).read_bytes()
        described = json.loads(tf_run.succeeds(content, "--describe"))
        assert (described["inputs"], described["init"]) == (model["inputs"], model.get("init"))
        assert described["outputs"] == model["outputs"]


@pytest.mark.parametrize("shape", [None, (), (-1,), (-1, 1)])
def test_a_files_bytes_are_one_string_with_the_inputs_axes(tf_run, shape):
    (tf_run.folder / "a=b.jpg").write_bytes(b"\xff\xd8\0\x93")
    tf_run.succeeds(echo("string", shape), "--bytes", "x=a=b.jpg", "--out", "out")
    expected = np.full([1] * len(shape or ()), b"\xff\xd8\0\x93")
    assert_same(np.load(tf_run.folder / "out/y.npy"), expected)


def test_bytes_and_arrays_are_not_mistaken_for_each_other(tf_run):
    (tf_run.folder / "a.jpg").write_bytes(b"\xff\xd8\xff")
    assert "use --bytes" in tf_run.refuses(echo("string"), "--input", "a.jpg")
    for model in (echo("float32"), echo("string", (-1, 4))):
        assert "--bytes gives one string" in tf_run.refuses(model, "--bytes", "a.jpg")
