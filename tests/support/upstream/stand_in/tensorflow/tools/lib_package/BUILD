genrule(
    name = "libtensorflow",
    srcs = [
        "//:LICENSE",
        "//tensorflow:install_headers",
        "//tensorflow:libtensorflow_cc.so",
        "//tensorflow:libtensorflow_framework.so",
    ],
    outs = ["libtensorflow.tar.gz"],
    cmd = "sh $(location archive.sh) $@ $(SRCS)",
    tools = ["archive.sh"],
)

genrule(
    name = "libtensorflow_jni",
    srcs = ["//tensorflow:libtensorflow_cc.so"],
    outs = ["libtensorflow_jni.tar.gz"],
    cmd = "cp $< $(@D)/libtensorflow_jni.so && tar -czf $@ -C $(@D) libtensorflow_jni.so",
)
