"""A mistake in the user's own package is no finding, whatever else a full Bazel log mentions."""

import pytest

from tfsmith.diagnose import diagnose_text

BEFORE = """\
You have bazel 6.5.0 installed.
INFO: Reading rc options for 'build' from /w/tensorflow/.tf_configure.bazelrc:
  'build' options: --action_env PYTHON_BIN_PATH=/usr/bin/python3 --python_path=/usr/bin/python3
[812 / 9,004] Compiling tensorflow/core/ops/math_ops.cc; 4s local
INFO: From Compiling tensorflow/core/ops/math_ops.cc:
In file included from external/eigen_archive/Eigen/Core:19,
./tensorflow/core/lib/io/path.h:31:9: warning: unused variable 'n' [-Wunused-variable]
"""
AFTER = """
Target //tensorflow/tools/pip_package:build_pip_package failed to build
FAILED: Build did NOT complete successfully
"""
AT = "ERROR: /w/tensorflow/{package}/BUILD:3:10: "
COMPILING = AT + "Compiling {package}/a.cc failed: (Exit 1): gcc failed: error executing command\n"
FAILURES = [
    (
        COMPILING + "{package}/a.cc:7:3: error: 'n' was not declared in this scope",
        "compiler-version",
    ),
    (
        AT + "C++ compilation of rule '//{package}:a' failed (Exit 1)\n"
        "{package}/a.cc:7:3: error: use of deleted function 'A::A(const A&)'",
        "compiler-version",
    ),
    (
        COMPILING + "external/eigen_archive/Eigen/src/Core/Assign.h:9:3: error: static assertion",
        "compiler-version",
    ),
    (AT + "//{package}:a: no such attribute 'dep' in 'cc_binary' rule", "bazel-version"),
    (AT + "name 'cc_binry' is not defined", "bazel-version"),
    (AT + "tf_cc_binary() got unexpected keyword argument: src", "bazel-version"),
    (
        AT + "Executing genrule //{package}:gen failed: (Exit 1)\n"
        "AttributeError: 'list' object has no attribute 'keys'",
        "python-env",
    ),
    (
        '  File "/o/gen.runfiles/org_tensorflow/{package}/gen.py", line 4\n'
        "SyntaxError: invalid syntax",
        "python-env",
    ),
]


def causes(failure, package):
    return [each.cause for each in diagnose_text(BEFORE + failure.format(package=package) + AFTER)]


@pytest.mark.parametrize("package", ["app", "tensorflow/loader", "tensorflow/examples/mine"])
@pytest.mark.parametrize("failure", [failure for failure, _ in FAILURES])
def test_a_mistake_in_your_own_package_is_no_finding(failure, package):
    assert causes(failure, package) == []


@pytest.mark.parametrize(("failure", "cause"), FAILURES)
def test_the_same_failure_in_the_release_is_one(failure, cause):
    assert causes(failure, "tensorflow/core/util") == [cause]


def test_a_known_message_counts_in_your_own_package_too():
    killed = "gcc: fatal error: Killed signal terminated program cc1plus"
    assert causes(COMPILING + killed, "app") == ["out-of-memory"]
