# In place of TensorFlow's WORKSPACE, which fetches about a hundred archives. Its own rules for
# configuring CUDA and the rest are kept, since they need no network.

workspace(name = "org_tensorflow")

load("//:stubs.bzl", "forwarding_rules", "stub")

forwarding_rules()

stub(
    name = "com_google_protobuf",
    macros = {"protobuf.bzl": ["proto_gen"]},
)

stub(
    name = "com_github_grpc_grpc",
    macros = {"bazel/generate_cc.bzl": ["generate_cc"]},
)

local_repository(
    name = "bazel_skylib",
    path = "offline/skylib",
)

new_local_repository(
    name = "eigen_archive",
    build_file = "//third_party/eigen3:eigen_archive.BUILD",
    path = "offline/eigen",
)

load("//third_party/gpus:cuda_configure.bzl", "cuda_configure")
load("//third_party/gpus:rocm_configure.bzl", "rocm_configure")
load("//third_party/tensorrt:tensorrt_configure.bzl", "tensorrt_configure")
load("//tensorflow/tools/toolchains/remote:configure.bzl", "remote_execution_configure")

cuda_configure(name = "local_config_cuda")

rocm_configure(name = "local_config_rocm")

tensorrt_configure(name = "local_config_tensorrt")

remote_execution_configure(name = "local_config_remote_execution")
