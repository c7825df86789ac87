"""Rules that run Clang directly.

`cc_library` cannot use a precompiled header, which halves the time of a kernel's compile.
"""

load(":plan.bzl", "PLAN")

# Clang records its working folder in a precompiled header. This name for it is the same anywhere.
_ENV = {"PWD": "/proc/self/cwd"}

def _command_impl(ctx):
    outputs = [ctx.actions.declare_file(name) for name in ctx.attr.outs]
    arguments = []
    for argument in ctx.attr.argv:
        if argument in ctx.attr.outs:
            arguments.append(outputs[ctx.attr.outs.index(argument)].path)
        else:
            arguments.append(ctx.expand_location(argument, ctx.attr.srcs) if "$(" in argument else argument.replace("{bin}", ctx.bin_dir.path))
    ctx.actions.run(
        executable = arguments[0],
        arguments = arguments[1:],
        inputs = depset(transitive = [source.files for source in ctx.attr.srcs]),
        outputs = outputs,
        env = dict(_ENV, **ctx.attr.env),
        mnemonic = ctx.attr.mnemonic,
        progress_message = ctx.attr.message,
    )
    return [DefaultInfo(files = depset(outputs))]

command = rule(
    implementation = _command_impl,
    doc = "One program run with no shell. An argument that names an output becomes its path.",
    attrs = {
        "argv": attr.string_list(mandatory = True),
        "env": attr.string_dict(),
        "message": attr.string(mandatory = True),
        "mnemonic": attr.string(default = "CppLink"),
        "outs": attr.string_list(mandatory = True),
        "srcs": attr.label_list(allow_files = True),
    },
)

def _argument_file_impl(ctx):
    out = ctx.actions.declare_file(ctx.attr.out)
    ctx.actions.write(out, "".join(["'%s'\n" % line for line in ctx.attr.lines]))
    return [DefaultInfo(files = depset([out]))]

argument_file = rule(
    implementation = _argument_file_impl,
    doc = "Arguments, quoted for Clang's `@FILE`.",
    attrs = {"lines": attr.string_list(), "out": attr.string(mandatory = True)},
)

def _locations(names):
    return ["$(location :%s)" % name for name in names]

def precompiled_header(name, compiler):
    out = name + ".pch"
    command(
        name = name,
        srcs = [":headers", ":tools"],
        outs = [out],
        argv = compiler + ["-x", "c++-header", PLAN["precompiled"], "-o", out] +
               ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"],
        message = "Precompiling headers",
        mnemonic = "CppCompile",
    )

def translation_unit(name, compiler, files, header, message):
    source = "units/%s.cc" % name
    out = "objects/%s.o" % name
    command(
        name = name,
        srcs = [":headers", ":tools", source] + files + ([":" + header] if header else []),
        outs = [out],
        argv = compiler + (["-include-pch"] + _locations([header]) if header else []) +
               ["-c", source, "-o", out],
        message = message,
        mnemonic = "CppCompile",
    )

def link(name, out, flags, srcs = [], program = [], link_map = None):
    """Links the plan's objects, those of its lazy ones that they need, and those of `program`."""
    objects = program + PLAN["objects"]
    lazy_objects = PLAN["lazy_objects"]
    command(
        name = name,
        srcs = [":tools"] + srcs + [":" + each for each in objects + lazy_objects],
        outs = [out] + ([link_map] if link_map else []),
        argv = PLAN["cxx"] + _locations(objects) +
               ["-Wl,--start-lib"] + _locations(lazy_objects) + ["-Wl,--end-lib"] +
               flags + ["-o", out] + (["-Xlinker", "-Map", "-Xlinker", link_map] if link_map else []),
        message = "Linking " + name,
    )

def archive(name, out, member):
    command(
        name = name,
        srcs = [":tools", ":" + member],
        outs = [out],
        argv = [PLAN["ar"], "rcsD", out] + _locations([member]),
        message = "Archiving " + name,
    )
