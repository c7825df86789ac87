"""Compiles and links with no toolchain rules, which newer releases of Bazel would download."""

load(":compiler.bzl", "COMPILER")

def _compile(ctx, source, after):
    output = ctx.actions.declare_file(ctx.label.name + "_" + source.basename + ".o")
    ctx.actions.run(
        executable = COMPILER[0],
        arguments = COMPILER[1:] + ctx.attr.copts + ["-c", source.path, "-o", output.path],
        inputs = [source] + after,
        outputs = [output],
        progress_message = "Compiling " + source.basename,
    )
    return output

def _program(ctx):
    early = [_compile(ctx, source, after = []) for source in ctx.files.srcs]
    objects = early + [_compile(ctx, source, after = early) for source in ctx.files.late_srcs]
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
    attrs = {
        "srcs": attr.label_list(allow_files = True),
        "late_srcs": attr.label_list(allow_files = True, doc = "Compiled once srcs are done."),
        "copts": attr.string_list(),
    },
)
