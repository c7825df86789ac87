"""tfsmith/model.h, and models that --embed put inside programs."""

import subprocess
from pathlib import Path

import numpy as np
from support.bundles import pkg_config, run
from support.guides import run_c_guide

CHECK = Path(__file__).with_name("header_check.c")
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")


def test_the_guides_ten_lines(trimmed_bundle, tmp_path):
    (tmp_path / "sdk").symlink_to(trimmed_bundle)
    assert run_c_guide(tmp_path, "linear") == ["1.5", "1.5"]


def test_errors_strings_and_threads_with_no_leak(trimmed_bundle, tmp_path):
    flags, program = pkg_config(trimmed_bundle, "tensorflow"), tmp_path / "check"
    run("g++", "-x", "c++", "-std=c++11", *STRICT, "-fsyntax-only", CHECK, *flags)
    sanitizers = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    run("gcc", "-std=c99", *STRICT, *sanitizers, CHECK, *flags, "-pthread", "-o", program)
    assert run(program, cwd=trimmed_bundle / "models") == "done\n"


def test_an_embedded_program_needs_no_other_file(trimmed_bundle, tmp_path):
    program = tmp_path / "renamed"
    program.write_bytes((trimmed_bundle / "bin/linear").read_bytes())
    program.chmod(0o755)
    np.save(tmp_path / "x.npy", np.float32([[1, 0, 0]]))
    run(program, "--input=x.npy", "--out=.", "--threads=1", cwd=tmp_path)
    assert np.load(tmp_path / "y.npy").tolist() == [[1.5, 1.5]]

    assert run(program, "--help").startswith("Usage: linear --input")
    refused = subprocess.run([program, "other.pb", "--describe"], capture_output=True, text=True)
    assert refused.returncode == 2
    assert refused.stderr.startswith("linear: unexpected argument 'other.pb'")
