"""Clang from conda-forge, with a sysroot and a C++ library for the target. None is the host's."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tfsmith.provision.conda import conda_environment
from tfsmith.provision.context import Context
from tfsmith.releases.toolchains import CLANG, sysroot_version
from tfsmith.targets.target import Target

PROTOC = "3.21.12"

# conda-forge's platform, and the GCC whose libstdc++ we use. An old one lets `libtensorflow_cc.a`
# link with old system compilers; for Arm, this is the oldest with a complete set of packages.
_PLATFORMS = {"x86_64": ("linux-64", "9.5"), "aarch64": ("linux-aarch64", "13.4")}


@dataclass(frozen=True)
class Toolchain:
    llvm: Path
    """The conda prefix of the programs, which run on this machine."""
    libraries: Path
    """The conda prefix of the target's headers and libraries."""
    target: Target
    glibc: str

    @property
    def triple(self) -> str:
        return f"{self.target.arch}-conda-linux-gnu"

    @property
    def sysroot(self) -> Path:
        return self.libraries / self.triple / "sysroot"

    @property
    def gcc_folder(self) -> Path:
        """Start files, libgcc and libstdc++."""
        return next((self.libraries / "lib/gcc" / self.triple).iterdir())

    @cached_property
    def cxx_headers(self) -> Path:
        return next(self.libraries.glob("**/c++/**/bits/stl_vector.h")).parent.parent

    @property
    def cc(self) -> list[str]:
        """A C compiler that also links. libgcc is static, so programs need only glibc."""
        return [
            str(self.tool("clang")),
            "--no-default-config",
            f"--target={self.triple}",
            f"--sysroot={self.sysroot}",
            f"--gcc-install-dir={self.gcc_folder}",
            "--start-no-unused-arguments",
            f"--ld-path={self.tool('ld.lld')}",
            "-static-libgcc",
            "--end-no-unused-arguments",
        ]

    @property
    def cxx(self) -> list[str]:
        headers = self.cxx_headers
        return [
            *self.cc,
            "--driver-mode=g++",
            "--start-no-unused-arguments",
            *(f"-stdlib++-isystem{headers / part}" for part in ("", self.triple, "backward")),
            "-static-libstdc++",
            "--end-no-unused-arguments",
        ]

    def tool(self, name: str) -> Path:
        """One of LLVM's programs, such as `llvm-ar`."""
        versioned = self.llvm / "bin" / f"{name}-{CLANG}"
        return versioned if versioned.exists() else versioned.with_name(name)


def clang_toolchain(context: Context, target: Target) -> Toolchain:
    platform, gcc = _PLATFORMS[target.arch]
    glibc = sysroot_version(target.glibc)
    llvm = conda_environment(
        context, "clang", [f"clang-{CLANG}", f"lld={CLANG}", f"llvm-tools-{CLANG}"]
    )
    libraries = conda_environment(
        context,
        f"sysroot-{target.arch}-{glibc}",
        [
            f"sysroot_{platform}={glibc}",
            f"libgcc-devel_{platform}={gcc}",
            f"libstdcxx-devel_{platform}={gcc}",
        ],
    )
    return Toolchain(llvm, libraries, target, glibc)


def protoc(context: Context, version: str = PROTOC) -> Path:
    return conda_environment(context, "protoc", [f"libprotobuf={version}"]) / "bin/protoc"


def grpc_plugin(context: Context, version: str) -> Path:
    """The plug-in with which protoc writes a service's stubs."""
    return conda_environment(context, "grpc", [f"libgrpc={version}"]) / "bin/grpc_cpp_plugin"
