# The names and outputs of TensorFlow's targets. The libraries are a few lines of C++ that the
# planned compiler builds, or with --define=libraries=official those of the official wheel.

package(default_visibility = ["//visibility:public"])

config_setting(
    name = "official",
    define_values = {"libraries": "official"},
)

cc_binary(
    name = "small.so",
    srcs = ["small.cc"],
    linkshared = True,
)

genrule(
    name = "libraries",
    srcs = select({
        ":official": ["@official_wheel//file"],
        "//conditions:default": [":small.so"],
    }),
    outs = [
        "libtensorflow_cc.so",
        "libtensorflow_framework.so",
    ],
    cmd = select({
        ":official": "for out in $(OUTS); do unzip -p $< tensorflow/$${out##*/}.2 > $$out; done",
        "//conditions:default": "for out in $(OUTS); do cp $< $$out; done",
    }),
)

genrule(
    name = "install_headers",
    srcs = select({
        ":official": ["@official_wheel//file"],
        "//conditions:default": ["small.h"],
    }),
    outs = ["include"],
    cmd = select({
        ":official": "unzip -q $< 'tensorflow/include/*' -d $(BINDIR)",
        "//conditions:default": "mkdir -p $@/tensorflow/c && cp $< $@/tensorflow/c",
    }),
)
