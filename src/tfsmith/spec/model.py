"""What the user wants, validated once. `None` and empty mean "not given".

This is the one list of settings. The command line takes its options from it. `scripts/generate.py`
writes the API's keywords, the schema of `tfsmith.toml` and the reference page from it.
"""

from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field

from tfsmith.base.datafiles import Record
from tfsmith.spec import values as v
from tfsmith.spec.option import Form, Group, Option

WHAT, MODELS, WHERE, TOOLS, HOW = Group


def _option(default: object, group: Group, form: Form, help: str, name: str = "") -> Any:
    field: Any = Field(default, alias=name or None)
    field.metadata.append(Option(group, form, help))
    return field


class Spec(Record):
    model_config = ConfigDict(populate_by_name=True, alias_generator=lambda n: n.replace("_", "-"))

    # In the order in which an offered command gives them.
    tf: v.Word | None = _option(
        None,
        WHAT,
        Form.VERSION,
        "The release: 2.14.1, 2.14, v2.14.1 or r2.14. A series means its newest patch. By "
        "default the newest that suits the rest of the request.",
    )
    source: v.Location | None = _option(
        None,
        WHAT,
        Form.PATH,
        "Your own checkout, or a tar or zip archive of it. It is never changed.",
    )
    models: v.Locations = _option(
        (), MODELS, Form.PATHS, "Trim TensorFlow to this model.", name="model"
    )
    signature: v.Word | None = _option(
        None, MODELS, Form.TEXT, "The signature to compute. By default serving_default."
    )
    inputs: v.Words = _option(
        (), MODELS, Form.LIST, "Tensors to start from. What comes before them is left out."
    )
    outputs: v.Words = _option((), MODELS, Form.LIST, "The outputs to compute.")
    ops: v.Words = _option((), MODELS, Form.LIST, "More ops to include.")
    samples: v.Samples = _option(
        (),
        MODELS,
        Form.NAMED_PATHS,
        "NAME=FILE.npy: an input to verify with, in place of a seeded one. With one input, "
        "NAME= may be left out.",
        name="sample",
    )
    tolerance: v.Tolerance = _option(
        1e-4,
        MODELS,
        Form.NUMBER,
        "The difference from official TensorFlow to allow, relative to the output's scale. By "
        "default 1e-4.",
    )
    allow_model_code: v.Switch = _option(
        False,
        MODELS,
        Form.SWITCH,
        "Let a model run the Python code that it carries. Only for models that you trust.",
    )
    want: v.Products = _option(
        (),
        WHAT,
        Form.LIST,
        "Of static, c, cc, go, java, wheel, python and savedmodel. By default static,c with a "
        "model, c,cc with --from wheel, else wheel.",
    )
    package: v.Package = _option(
        "tfmodel", WHAT, Form.TEXT, "The import name of --want python. By default tfmodel."
    )
    embed: v.Switch = _option(
        False,
        WHAT,
        Form.SWITCH,
        "Also make, for each model, a program and an object file with its weights inside.",
    )
    lean: v.Switch = _option(
        False,
        WHAT,
        Form.SWITCH,
        "Build all of TensorFlow for the CPU without XLA, MLIR and LLVM.",
    )
    origin: v.Origin = _option(
        "source",
        WHAT,
        Form.TEXT,
        "`source` (the default) compiles; `wheel` takes the libraries from the official wheel.",
        name="from",
    )
    target: v.Word | None = _option(
        None,
        WHERE,
        Form.PATH,
        "linux-x86_64, linux-aarch64, macos-arm64, macos-x86_64, a profile such as centos-7, or "
        "a probe's report. By default this machine's system and architecture.",
    )
    cpu: v.Word | None = _option(
        None,
        WHERE,
        Form.TEXT,
        "The oldest CPU to run on: x86-64, x86-64-v2 (the default), x86-64-v3, x86-64-v4, "
        "armv8-a or native.",
    )
    glibc: v.GlibcVersion | None = _option(
        None,
        WHERE,
        Form.VERSION,
        "The oldest glibc to run on. By default 2.17, where the release allows.",
    )
    fully_static: v.Switch = _option(
        False, WHERE, Form.SWITCH, "Link tf-run with no shared library at all, not even glibc."
    )
    python: v.PythonVersion | None = _option(
        None,
        WHERE,
        Form.VERSION,
        "The Python version. By default one that the release was tested with.",
    )
    cuda: v.CudaVersion | None = _option(
        None,
        WHERE,
        Form.VERSION,
        "The CUDA version, `auto` to have one chosen, or `none`. CUDA is off until some CUDA "
        "option is given.",
    )
    cudnn: v.CudnnVersion | None = _option(
        None, WHERE, Form.VERSION, "The cuDNN version. By default the release's tested one."
    )
    gpu_arch: v.Capabilities = _option(
        (),
        WHERE,
        Form.LIST,
        "Compute capabilities such as 7.5,8.6 or sm_86. By default the probed GPUs', else "
        "common ones.",
    )
    cuda_path: v.Location | None = _option(
        None, TOOLS, Form.PATH, "Your own CUDA toolkit's folder."
    )
    cudnn_path: v.Location | None = _option(None, TOOLS, Form.PATH, "Your own cuDNN's folder.")
    compiler: v.Location | None = _option(None, TOOLS, Form.PATH, "Your own gcc or clang.")
    bazel: v.Location | None = _option(None, TOOLS, Form.PATH, "Your own Bazel.")
    no_xla: v.Switch = _option(False, WHAT, Form.SWITCH, "Leave out the XLA compiler.")
    jobs: v.Count | None = _option(
        None,
        HOW,
        Form.NUMBER,
        "The most compilers to run at once. By default what the free cores and memory allow.",
    )
    memory: v.Bytes | None = _option(None, HOW, Form.SIZE, "The most memory to use. 8G is 8 GiB.")
    remote_cache: v.Remote | None = _option(
        None, HOW, Form.TEXT, "The address of a Bazel remote cache."
    )
    remote_executor: v.Remote | None = _option(
        None, HOW, Form.TEXT, "The address of a Bazel remote executor."
    )
    bazel_flags: v.BazelFlags = _option(
        (), HOW, Form.FLAGS, "A flag for `bazel build`, placed after all others.", name="bazel-flag"
    )
    patches: v.Locations = _option(
        (),
        WHAT,
        Form.PATHS,
        "A patch to apply with `patch -p1` to a private copy of the source. Full route only.",
        name="patch",
    )
    lock: v.Location | None = _option(
        None,
        HOW,
        Form.PATH,
        "A lock file. If it exists the build repeats it exactly; otherwise the build writes it.",
    )
    offline: v.Switch = _option(False, HOW, Form.SWITCH, "Use only the cache.")
    out: v.Location = _option(
        Path("tensorflow-bundle"),
        WHAT,
        Form.PATH,
        "The bundle's folder. By default ./tensorflow-bundle.",
    )

    def given_options(self, *fields: str) -> list[str]:
        """The options, as `--name`, of those among `fields` that do not have their default."""
        return [
            f"--{OPTION_OF[field]}"
            for field in fields
            if getattr(self, field) != Spec.model_fields[field].default
        ]

    def with_changes(self, **changes: Any) -> "Spec":
        return self.model_copy(update=changes)

    said, but = given_options, with_changes  # Their released names.


OPTION_OF = {name: field.alias or name for name, field in Spec.model_fields.items()}
"""Each field's name on the command line, which is also its key in `tfsmith.toml`."""
OPTIONS = {
    name: next(each for each in field.metadata if isinstance(each, Option))
    for name, field in Spec.model_fields.items()
}
