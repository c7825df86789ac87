"""Compiles and links with no toolchain rules, which newer releases of Bazel would download."""

load(":compiler.bzl", "COMPILER")

def _program(ctx):
    objects = []
    for source in ctx.files.srcs:
        output = ctx.actions.declare_file(ctx.label.name + "_" + source.basename + ".o")
        ctx.actions.run(
            executable = COMPILER[0],
            arguments = COMPILER[1:] + ctx.attr.copts + ["-c", source.path, "-o", output.path],
            inputs = [source],
            outputs = [output],
            progress_message = "Compiling " + source.basename,
        )
        objects.append(output)
    program = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.run(
        executable = COMPILER[0],
        arguments = COMPILER[1:] + [each.path for each in objects] + ["-o", program.path],
        inputs = objects,
        outputs = [program],
    )
    return DefaultInfo(files = depset([program]))

program = rule(
    implementation = _program,
    attrs = {"srcs": attr.label_list(allow_files = True), "copts": attr.string_list()},
)
