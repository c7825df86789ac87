"""Repositories that a build loads and never builds, made with no network."""

def _stub(context):
    context.file("WORKSPACE")
    context.file("BUILD")
    for path, names in context.attr.macros.items():
        package = path.rpartition("/")[0]
        if package:
            context.file(package + "/BUILD")
        body = "native.{0}(**kwargs)" if context.attr.forward else "pass"
        text = "def {0}(*args, **kwargs):\n    " + body + "\n"
        context.file(path, "".join([text.format(name) for name in names]))

stub = repository_rule(
    _stub,
    doc = "`macros` names the macros of each file. They do nothing, or call the native rule.",
    attrs = {"macros": attr.string_list_dict(), "forward": attr.bool()},
)

def forwarding_rules():
    """Bazel's own toolchains load these two, and would otherwise fetch them."""
    cc = ["cc_binary", "cc_import", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"]
    java = ["java_binary", "java_import", "java_library", "java_runtime", "java_toolchain"]
    stub(name = "rules_cc", forward = True, macros = {"cc/defs.bzl": cc})
    stub(name = "rules_java", forward = True, macros = {"java/defs.bzl": java})
