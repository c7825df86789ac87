"""The jar of a trimmed build. tests/long/sdk/test_shipping.py uses it from Maven."""

from pathlib import Path

from support.bundles import run

from tfsmith.planning.trimmed import JAVA
from tfsmith.sdk.java.jar import jdk


def test_the_jar_is_small_and_needs_no_other_file(trimmed_bundle, context):
    jar = trimmed_bundle / "java/libtensorflow.jar"
    assert jar.stat().st_size < 10_000_000
    java = (jdk(context, JAVA) / "bin/java", "-ea", "-Xcheck:jni", "-cp", f"{jar}:.")
    program = Path(__file__).with_name("ModelCheck.java")
    assert run(*java, program, cwd=trimmed_bundle / "models").endswith("done\n")
