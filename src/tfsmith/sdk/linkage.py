"""The pkg-config and CMake files, which describe whichever libraries a route left in `lib`."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from tfsmith import native
from tfsmith.base.templates import render

_TEMPLATES = Path(__file__).parent / "templates"

MODEL_HEADER = "tfsmith/model.h"

SYSTEM_LIBRARIES = ("m", "pthread", "dl", "rt")
"""All that an archive needs beside itself."""


@dataclass(frozen=True)
class CxxInterface:
    """What a C++ program must be compiled with. Paths are relative to the bundle."""

    standard: int = 17
    defines: tuple[str, ...] = ("_GLIBCXX_USE_CXX11_ABI=1",)
    include_dirs: tuple[str, ...] = ("include",)


@dataclass(frozen=True)
class Libraries:
    """File names in `lib`, or `None` for a library that the bundle does not have."""

    static: str | None
    shared: str | None
    framework: str | None
    cc: str | None

    @classmethod
    def of(cls, bundle: Path) -> "Libraries":
        def find(stem: str, *suffixes: str) -> str | None:
            names = (f"lib{stem}.{suffix}" for suffix in suffixes)
            return next((name for name in names if (bundle / "lib" / name).exists()), None)

        return cls(
            static=find("tensorflow", "a"),
            shared=find("tensorflow", "so", "dylib"),
            framework=find("tensorflow_framework", "so", "dylib"),
            cc=find("tensorflow_cc", "so", "dylib", "a"),
        )


def install_model_header(include: Path) -> None:
    folder = (include / MODEL_HEADER).parent
    folder.mkdir(parents=True, exist_ok=True)
    for path in (native.FOLDER / "model").glob("*.h"):
        shutil.copyfile(path, folder / path.name)


def write_build_files(bundle: Path, version: str, cxx: CxxInterface | None = None) -> None:
    """Call this once the libraries are in `lib`. `cxx` is given when the C++ API is wanted."""
    libraries = Libraries.of(bundle)
    names = ["cmake/TensorFlow/TensorFlowConfig.cmake"]
    names += ["cmake/TensorFlow/TensorFlowConfigVersion.cmake"]
    if libraries.static or libraries.shared:
        names.append("pkgconfig/tensorflow.pc")
        install_model_header(bundle / "include")
    if libraries.static and libraries.shared:
        names.append("pkgconfig/tensorflow_libdir.pc")
        link = bundle / "lib/static" / libraries.static
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(f"../{libraries.static}")
    if libraries.cc and cxx:
        names.append("pkgconfig/tensorflow_cc.pc")
    for name in names:
        render(
            _TEMPLATES / f"{Path(name).name}.j2",
            bundle / "lib" / name,
            version=version,
            libraries=libraries,
            cxx=cxx if libraries.cc else None,
            system_libraries=SYSTEM_LIBRARIES,
        )
