"""A program on the C API. Usage: session_host.py LIBRARY FUNCTION ARGUMENTS

It calls one of the functions at the end. The arguments and what it prints are Python literals.
"""

import ast
import ctypes as c
import mmap
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
from support.graphs import constant, graph, message, node, placeholder, type_attribute

FLOAT = type_attribute("float32")
LIBRARY = c.CDLL(sys.argv[1])
PROCESS = psutil.Process()
RANDOM = np.random.default_rng(1)


def call(name, *arguments, gives=c.c_void_p):
    function = getattr(LIBRARY, f"TF_{name}")
    function.restype = gives
    result = function(*arguments)
    return c.c_void_p(result) if gives is c.c_void_p else result


def sized(content):
    return content, c.c_size_t(len(content))


def array_of(kind, items):
    return (kind * len(items))(*items)


def names(texts):
    return array_of(c.c_char_p, [text.encode() for text in texts])


class Buffer(c.Structure):
    _fields_ = (("data", c.c_void_p), ("length", c.c_size_t), ("free", c.c_void_p))


class Session:
    def __init__(self, config=None):
        self.status, options = call("NewStatus"), call("NewSessionOptions")
        self.check("SetConfig", options, *sized(message(config or {})))
        self.session = self.check("NewDeprecatedSession", options)

    def check(self, name, *arguments):
        result = call(name, *arguments, self.status)
        if code := call("GetCode", self.status, gives=c.c_int):
            raise RuntimeError(code, call("Message", self.status, gives=c.c_char_p).decode())
        return result

    def extend(self, *nodes):
        self.check("ExtendGraph", self.session, *sized(graph(*nodes)))
        return self

    def run(self, fetch, options=None, targets=(), **feeds):
        """Leaves the run's metadata in `self.metadata`."""
        inputs = []
        for array in feeds.values():
            dims = array_of(c.c_int64, array.shape)
            inputs.append(call("AllocateTensor", 1, dims, array.ndim, c.c_size_t(array.nbytes)))
            c.memmove(call("TensorData", inputs[-1]), array.ctypes.data, array.nbytes)
        output, metadata = c.c_void_p(), call("NewBuffer")
        self.check(
            *("Run", self.session, call("NewBufferFromString", *sized(message(options or {})))),
            *(names(feeds), array_of(c.c_void_p, inputs), len(inputs)),
            *(names([fetch]), c.byref(output), 1, names(targets), len(targets), metadata),
        )
        kept = Buffer.from_address(metadata.value)
        self.metadata = c.string_at(kept.data, kept.length)
        size = call("TensorByteSize", output, gives=c.c_size_t)
        values = np.frombuffer(c.string_at(call("TensorData", output), size), np.float32)
        for tensor in (output, *inputs):
            call("DeleteTensor", tensor)
        return values

    def close(self):
        self.check("CloseDeprecatedSession", self.session)
        self.check("DeleteDeprecatedSession", self.session)


def whole_numbers(*shape):
    return RANDOM.integers(-3, 4, shape, np.int8).astype(np.float32)


def product(name, left, right, flips=False):
    return node(name, "MatMul", left, right, T=FLOAT, transpose_b=message({5: int(flips)}))


def resident_mb():
    return PROCESS.memory_info().rss >> 20


def code_of_an_endless_loop(config, options):
    session = Session(config).extend(
        constant("x", whole_numbers(2)),
        node("first", "Enter", "x", T=FLOAT, frame_name=message({2: "loop"})),
        node("merge", "Merge", "first", "next", T=FLOAT, N=message({3: 2})),
        constant("always", np.array(True), "^merge"),
        node("go_on", "LoopCond", "always"),
        node("switch", "Switch", "merge", "go_on", T=FLOAT),
        node("next", "NextIteration", "switch:1", T=FLOAT),
    )
    try:
        session.run("x", options, ["next"])
    except RuntimeError as error:
        return error.args[0]


def threads_started(config, options):
    before = PROCESS.num_threads()
    session = Session({2: 1} | config).extend(placeholder("x"), product("y", "x", "x"))
    x = whole_numbers(4, 4)
    np.testing.assert_array_equal(session.run("y", options, x=x), (x @ x).ravel())
    return PROCESS.num_threads() - before


def ops_run(config):
    """Of x @ (w @ w), where w is large enough for a session to take it out of the graph."""
    x, w = whole_numbers(3, 80), whole_numbers(80, 80)
    nodes = (placeholder("x"), constant("w", w), product("v", "w", "w"), product("y", "x", "v"))
    session = Session(config).extend(*nodes)
    np.testing.assert_array_equal(session.run("y", {5: 1}, x=x), (x @ w @ w).ravel())
    ops = ("MatMul", "_TfsmithDense", "_TfsmithMatMul")
    return [op for op in ops if message({2: op}) in session.metadata]


def weights_after_packing():
    """Returns the uses that gave the right values."""
    x, w, other = whole_numbers(3, 90), whole_numbers(90, 90), whole_numbers(90, 90)
    session = Session().extend(
        *(placeholder("x"), constant("w", w), product("y", "x", "w")),
        product("flipped", "x", "w", flips=True),
    )
    uses = [
        ("packed", session.run("y", x=x), x @ w),
        ("repacked", session.run("flipped", x=x), x @ w.T),
        ("fetched", session.run("w"), w),
        ("fed", session.run("y", x=x, w=other), x @ other),
        ("again", session.run("y", x=x), x @ w),
        ("extended", session.extend(product("z", "y", "w")).run("z", x=x), x @ w @ w),
    ]
    return [use for use, values, expected in uses if np.array_equal(values, expected.ravel())]


def arithmetic(config):
    """1 + tiny and a denormal's double: by the caller, by the session, and by the caller again."""
    upward = 0x800
    a, b = np.float32([1, 1e-40]), np.float32([1e-10, 1e-40])
    nodes = (placeholder("a"), placeholder("b"), node("y", "AddV2", "a", "b", T=FLOAT))
    session = Session(config).extend(*nodes)
    c.CDLL("libm.so.6").fesetround(upward)
    sums = [a + b, session.run("y", a=a, b=b)]
    try:
        session.run("y", a=a, b=whole_numbers(3))
    except RuntimeError:
        sums.append(a + b)
    return [(bool(first > 1), bool(second > 0)) for first, second in sums]


def memory_of_a_session(has_weights):
    """The megabytes that it adds, and those left when it has closed. A tensor is 64 MB."""
    left, right = whole_numbers(4096, 1), whole_numbers(1, 4096)
    square = constant("w", left @ right) if has_weights else product("w", "left", "right")
    nodes = [*map(placeholder, ("left", "right", "x")), square, product("y", "x", "w")]
    before = resident_mb()
    session = Session().extend(*nodes)
    y = session.run("y", left=left, right=right, x=right)
    np.testing.assert_array_equal(y, (right @ left @ right).ravel())
    in_use = resident_mb()
    session.close()
    return in_use - before, resident_mb() - before


def mapped_graph(bytes_cut):
    """The megabytes that 64 MB of mapped weights add, or the error."""
    x, w = whole_numbers(1, 1024), whole_numbers(1024, 1024)
    nodes = [constant(f"w{index}", w + index) for index in range(16)]
    content = graph(placeholder("x"), *nodes, product("y", "x", "w15"))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "m.pb")).write_bytes(content[: len(content) - bytes_cut])
        with path.open("rb") as file:
            pages = np.frombuffer(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), np.uint8)
    before, session = resident_mb(), Session()
    try:
        start = c.c_void_p(pages.ctypes.data)
        session.check("ExtendMappedGraph", session.session, start, c.c_size_t(pages.size))
    except RuntimeError as error:
        return error.args
    added = resident_mb() - before
    np.testing.assert_array_equal(session.run("y", x=x), (x @ (w + 15)).ravel())
    assert pages.tobytes() == content
    return added


if __name__ == "__main__":
    print(repr(globals()[sys.argv[2]](*ast.literal_eval(sys.argv[3]))))
