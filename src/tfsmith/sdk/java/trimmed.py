"""`java/` of a trimmed bundle: one jar, which holds its native library."""

from pathlib import Path

from tfsmith.base.errors import UsageError
from tfsmith.base.templates import render
from tfsmith.provision.toolchain import Toolchain
from tfsmith.sdk.glue import GLUE, link_glue
from tfsmith.sdk.java.jar import write_jar

_HERE = Path(__file__).parent
_JNI = "tensorflow/java/src/main/native"
# A trimmed runtime has no eager execution and no server. java_tensor.cc includes `tensor`.
_PARTS = (
    *("exception", "graph", "graph_operation", "graph_operation_builder"),
    *("saved_model_bundle", "session", "tensorflow", "utils"),
)


def write_java(
    toolchain: Toolchain, jdk: Path, source: Path, bundle: Path, version: str, folder: Path
) -> None:
    """`source` is TensorFlow's, and `bundle` has the archive, its headers and its licences."""
    if not (source / _JNI).is_dir():
        raise UsageError(f"{source} has no Java bindings", hint="Take `java` out of --want.")
    sources = [*sorted(GLUE.glob("java_*.cc")), *(source / _JNI / f"{x}_jni.cc" for x in _PARTS)]
    library, arch = folder / "libtensorflow_jni.so", toolchain.target.arch
    includes = (source, jdk / "include", jdk / "include/linux")
    link_glue(toolchain, bundle, sources, includes, ["Java_*"], library)
    # Where upstream's NativeLibrary looks, if java.library.path has none.
    resources = {f"org/tensorflow/native/linux-{arch}/{library.name}": library}
    resources |= {f"META-INF/licenses/{x.name}": x for x in (bundle / "licenses").iterdir()}
    write_jar(jdk, source, folder / "libtensorflow.jar", sorted(_HERE.glob("*.java")), resources)
    render(_HERE / "pom.xml.j2", folder / "pom.xml", version=version, arch=arch)
