"""Finds NVRTC and CUDA's headers, in NVIDIA's Python packages or in a CUDA Toolkit, and compiles with them."""

import contextlib
import ctypes
import functools
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from warpdiff import _device, _engine

MAJOR_VERSION = _engine.CUDA_VERSION // 1000


def cuda_folders() -> list[Path]:
    """Each may have `lib` or `lib64`, and `include`."""
    packages = [f"cu{MAJOR_VERSION}", "cuda_nvrtc", "cuda_runtime"]
    folders = [Path(entry, "nvidia", package) for entry in sys.path for package in packages]
    folders += [Path(os.environ[variable]) for variable in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(variable)]
    folders += [Path(sys.prefix, "targets", "x86_64-linux"), Path(_engine.ptxas_command()).parent.parent]
    return [folder for folder in [*folders, Path("/usr/local/cuda")] if folder.is_absolute() and folder.is_dir()]


@functools.cache
def load_nvrtc() -> None:
    """The engine then uses the library that is loaded."""
    name = f"libnvrtc.so.{MAJOR_VERSION}"
    for path in [folder / below / name for folder in cuda_folders() for below in ("lib", "lib64")]:
        with contextlib.suppress(OSError):
            ctypes.CDLL(str(path))
            for builtins in path.parent.glob(f"libnvrtc-builtins.so.{MAJOR_VERSION}.*"):  # NVRTC opens it by name
                ctypes.CDLL(str(builtins))
            return
    try:
        ctypes.CDLL(name)
    except OSError:
        _engine.refuse(f'CUDA C++ needs {name}, which is missing: pip install "warpdiff[nvrtc]", or set CUDA_HOME')


def compile_kernels(file: str, source: str, options: Sequence[str], kernels: Sequence[str]) -> tuple[bytes, list[str]]:
    """Returns the cubin, and the kernels' mangled names."""
    load_nvrtc()
    headers = [folder / "include" for folder in cuda_folders() if (folder / "include" / "cuda_fp16.h").is_file()]
    options = [*options, *(f"-I{folder}" for first in headers[:1] for folder in (first, first / "cccl"))]
    if not any(re.match(r"-arch\b|--gpu-architecture\b", option) for option in options):
        options.append(f"-arch=sm_{_device.architecture()}")
    return _engine.compile_source(file, source, options, kernels)
