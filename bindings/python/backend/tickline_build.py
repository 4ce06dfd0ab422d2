"""What pip calls to build the package (PEP 517).

CMake knows the sources and the flags, so this only runs it in a temporary folder and zips the
result. It needs no other Python package, and writes nothing into the checkout.
"""

from __future__ import annotations

import base64
import hashlib
import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
SOURCES = ("CMakeLists.txt", "LICENSE", "pyproject.toml", "bindings", "cmake", "compat",
           "docs/python.md", "include", "src")


def _version() -> str:
    found = re.search(r"project\(tickline VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    if found is None:
        sys.exit(f"tickline: {ROOT / 'CMakeLists.txt'} gives no version")
    return found[1]


def _metadata() -> bytes:
    return (
        "Metadata-Version: 2.1\n"
        "Name: tickline\n"
        f"Version: {_version()}\n"
        "Summary: A nanosecond frame and instrumentation profiler\n"
        "License: MIT\n"
        "Requires-Python: >=3.9\n"
        "Classifier: Typing :: Typed\n"
        "Description-Content-Type: text/markdown\n\n"
    ).encode() + (ROOT / "docs/python.md").read_bytes()


def _tag() -> str:
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    return f"{python}-{python}{sys.abiflags}-{re.sub('[-.]', '_', sysconfig.get_platform())}"


def _build_package() -> dict[str, bytes]:
    """Returns its files, by their names in the wheel."""
    if sys.implementation.name != "cpython" or sys.version_info < (3, 9):
        sys.exit("tickline: the package needs CPython 3.9 or later")
    if shutil.which("cmake") is None:
        sys.exit("tickline: building needs CMake 3.22 or later (Debian, Ubuntu: cmake)")
    with tempfile.TemporaryDirectory(prefix="tickline-") as folder:
        configure = [
            "cmake", "-S", str(ROOT), "-B", folder, "--no-warn-unused-cli",
            f"-DPython3_EXECUTABLE={sys.executable}", "-DTICKLINE_PYTHON=ON", "-DTICKLINE_JAVA=OFF",
            "-DTICKLINE_TOOLS=OFF", "-DTICKLINE_INSTALL=OFF",
            "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_C_FLAGS_RELEASE=-O2 -DNDEBUG",
            "-DCMAKE_SKIP_RPATH=ON",
        ]
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
        build = ["cmake", "--build", folder, "--target", "tickline_python", "--parallel", jobs]
        for command in (configure, build):
            if subprocess.run(command).returncode != 0:
                sys.exit("tickline: CMake failed, for the reason above")
        package = Path(folder, "python", "tickline")
        return {f"tickline/{file.name}": file.read_bytes() for file in sorted(package.iterdir())}


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
    return f"{name},sha256={digest.decode()},{len(content)}\n"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    files = _build_package()
    about = f"tickline-{_version()}.dist-info"
    files[f"{about}/METADATA"] = _metadata()
    files[f"{about}/LICENSE"] = (ROOT / "LICENSE").read_bytes()
    files[f"{about}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: tickline_build\nRoot-Is-Purelib: false\nTag: {_tag()}\n"
    ).encode()
    record = "".join(_record_line(name, content) for name, content in files.items())
    files[f"{about}/RECORD"] = f"{record}{about}/RECORD,,\n".encode()

    wheel_name = f"tickline-{_version()}-{_tag()}.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel_name), "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel_name


def _if_source(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if entry.issym() or entry.name.endswith("__pycache__") else entry


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    top = f"tickline-{_version()}"
    with tarfile.open(Path(sdist_directory, f"{top}.tar.gz"), "w:gz") as archive:
        for source in SOURCES:
            archive.add(ROOT / source, f"{top}/{source}", filter=_if_source)
        metadata = _metadata()
        entry = tarfile.TarInfo(f"{top}/PKG-INFO")
        entry.size = len(metadata)
        archive.addfile(entry, io.BytesIO(metadata))
    return f"{top}.tar.gz"
