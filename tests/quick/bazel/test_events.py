from pathlib import Path

from tfsmith.bazel.events import BuildState, Tail


def test_a_line_is_read_once_and_only_when_whole(tmp_path):
    log = tmp_path / "log"
    tail = Tail(log)
    assert list(tail.lines()) == []
    log.write_bytes(b"one\ntw")
    assert list(tail.lines()) == ["one"]
    log.write_bytes(b"one\ntwo \xff\n")
    assert list(tail.lines()) == ["two \ufffd"]


def test_phases_and_outputs_come_from_events():
    state = BuildState()
    state.read_event('{"id":{"started":{}}}')
    assert state.detail() == "loading"
    state.read_event('{"id":{"pattern":{}}}')
    state.read_event('{"id":{"progr')
    assert state.detail() == "analysing"
    state.read_event('{"id":{"namedSet":{}},"namedSetOfFiles":{"files":[{"uri":"file:///a%2Bb"}]}}')
    assert state.outputs == [Path("/a+b")]


def test_time_left_ignores_actions_that_were_up_to_date():
    now = 0
    state = BuildState(clock=lambda: now)
    state.read_console("[0 / 9] [Prepa] BazelWorkspaceStatusAction stable-status.txt")
    state.read_console("[1,000 / 1,100] Compiling a.cc; 1s local ... (2 actions running)")
    assert (state.done, state.total, state.detail()) == (1000, 1100, "compiling")
    now = 60
    state.read_console("[1,020 / 1,100] Compiling b.cc; 3s local")
    assert state.detail() == "compiling, about 4 min 0 s left"


def test_runners():
    state = BuildState()
    state.read_console("INFO: 12 processes: 9 remote cache hit, 2 internal, 1 linux-sandbox.")
    assert state.runners == {"remote cache hit": 9, "internal": 2, "linux-sandbox": 1}
