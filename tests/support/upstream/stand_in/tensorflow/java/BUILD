genrule(
    name = "tensorflow",
    outs = ["libtensorflow.jar"],
    cmd = "echo no classes > $@",
)
