"""Finding the machine's own Hadoop, and reading what its tools print."""

import pytest

from tfsmith.yarn.hadoop import find_hadoop
from tfsmith.yarn.logs import task_lines

GATHERED = """\
Container: container_1_0001_01_000003 on localhost_33099
LogType:launch_container.sh
LogContents:
export PWD=/somewhere
End of LogType:launch_container.sh
LogType:worker.log
LogLength:98
LogContents:
tfsmith: this is the log of worker:1
LogType:ps.log
tfsmith: this is the log of worker:0

End of LogType:worker.log
*****
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    for name, body in (("yarn", 'echo "WARNING: old"; echo "/jars/$1$2"'), ("java", "")):
        program = tmp_path / name / "bin" / name
        program.parent.mkdir(parents=True)
        program.write_text(f"#!/bin/sh\n{body}\n")
        program.chmod(0o755)
    (tmp_path / "yarn-site.xml").touch()
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    monkeypatch.setenv("HADOOP_HOME", str(tmp_path / "yarn"))
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "java"))
    return tmp_path


def test_the_machines_own_hadoop_and_java_come_first(context, installed):
    hadoop = find_hadoop(context)
    assert hadoop.java_home == installed / "java"
    assert hadoop.classpath == f"{installed}:/jars/classpath--glob"


def test_kerberos_settings_are_passed_on_and_others_are_not(context, installed, monkeypatch):
    monkeypatch.setenv("KRB5CCNAME", "FILE:/tickets")
    monkeypatch.setenv("KRB5_CONFIG", "/my realm.conf")
    monkeypatch.setenv("CLASSPATH", "/stray.jar")
    hadoop = find_hadoop(context)
    assert hadoop.variables["KRB5CCNAME"] == "FILE:/tickets"
    assert "-Djava.security.krb5.conf=/my realm.conf" in hadoop.java_options
    assert "CLASSPATH" not in hadoop.variables


def test_only_a_tasks_own_output_is_taken_from_its_containers_logs():
    assert list(task_lines(GATHERED.splitlines(keepends=True))) == [
        ("worker:1", "LogType:ps.log"),
        ("worker:1", "tfsmith: this is the log of worker:0"),
    ]
