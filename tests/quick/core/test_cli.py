import json

import pytest

from tfsmith.cli import COMMANDS, main


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    assert main([command, "--help"]) == 0
    assert f"tfsmith {command}" in capsys.readouterr().out


def test_bad_usage_exits_2_and_json_stays_one_document(capsys):
    assert main(["plan", "--no-such-option", "--json"]) == 2
    printed = capsys.readouterr()
    assert "--no-such-option" in json.loads(printed.out)["error"]["message"]
    assert printed.err.startswith("error: ") and "Traceback" not in printed.err
