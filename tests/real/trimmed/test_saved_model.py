"""`--want savedmodel`, and the trimmed library's TF_LoadSessionFromSavedModel."""

import ctypes
from ctypes import byref, c_char_p, c_size_t, c_void_p

import pytest
from support import graphs
from support.bundles import results
from support.zoo import zoo_models

from tfsmith.base import wire
from tfsmith.sdk.library_trial import Pointer

NOT_FOUND, UNIMPLEMENTED = 5, 12


class Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("length", c_size_t), ("release", c_void_p))


@pytest.fixture(scope="module")
def load(trimmed_bundle):
    tf = ctypes.CDLL(trimmed_bundle / "lib/libtensorflow.so")
    for name in ("NewStatus", "NewGraph", "NewSessionOptions", "LoadSessionFromSavedModel"):
        getattr(tf, f"TF_{name}").restype = Pointer
    tf.TF_Message.restype = c_char_p

    def load(folder, *tags):
        """The status's code, and its message or else the meta graph."""
        status, meta, names = tf.TF_NewStatus(), Buffer(), (c_char_p * len(tags))(*tags)
        given = (tf.TF_NewSessionOptions(), None, bytes(folder), names, len(tags), tf.TF_NewGraph())
        session = tf.TF_LoadSessionFromSavedModel(*given, byref(meta), status)
        assert bool(session) == (tf.TF_GetCode(status) == 0)
        found = ctypes.string_at(meta.data, meta.length) if session else tf.TF_Message(status)
        return tf.TF_GetCode(status), found

    return load


def field(number, data):
    return wire.varint(number << 3 | 2) + wire.varint(len(data)) + data


def saved(graph, more=b""):
    return field(2, field(1, field(4, b"serve")) + field(2, graph) + more)


def test_the_build_opened_every_model(trimmed_bundle):
    assert results(trimmed_bundle)["savedmodel"] == "passed"


def test_the_meta_graph_has_the_signature_the_init_op_and_the_graph(trimmed_bundle, load):
    code, meta = load(trimmed_bundle / "models/vocabulary", b"serve")
    assert code == 0 and b"serving_default" in meta and b"__saved_model_init_op" in meta
    graph = wire.find(meta, range(len(meta)), 2)
    assert meta[graph.start : graph.stop] == (trimmed_bundle / "models/vocabulary.pb").read_bytes()


def test_other_tags_a_missing_folder_and_variables_are_named(context, trimmed_bundle, load):
    for folder, tags, code, words in [
        (trimmed_bundle / "models/linear", (b"serve", b"gpu"), NOT_FOUND, b"It has { serve }"),
        (trimmed_bundle / "models/absent", (b"serve",), NOT_FOUND, b"No such file"),
        (zoo_models(context)["branches"], (b"serve",), UNIMPLEMENTED, b"it has variables"),
    ]:
        found = load(folder, *tags)
        assert found[0] == code and words in found[1], found


X = graphs.placeholder("x")
COMPLEX = graphs.type_attribute("complex128")
TF1_INIT = field(4, field(1, b"legacy_init_op") + field(2, field(1, field(1, b"setup"))))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", b"is empty"),
        (saved(graphs.graph(X))[:-3], b"damaged or cut short"),
        (saved(graphs.graph(X), field(6, b"")), b"it has asset files"),
        (saved(graphs.graph(X), TF1_INIT), b"lacks its init op, setup"),
        (saved(graphs.graph(X, graphs.node("y", "Cholesky", "x"))), b"--want c,savedmodel"),
        (
            saved(
                graphs.graph(
                    graphs.placeholder("x", "complex128"),
                    graphs.node("y", "Mul", "x", "x", T=COMPLEX),
                )
            ),
            b"--want c,savedmodel",
        ),
    ],
)
def test_a_model_that_cannot_run_is_refused_as_it_loads(load, tmp_path, content, words):
    (tmp_path / "saved_model.pb").write_bytes(content)
    code, message = load(tmp_path, b"serve")
    assert code and words in message
