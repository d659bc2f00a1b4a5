"""usage: tidy_database.py BUILD_FOLDER OUT_FOLDER SOURCE...

Writes a compilation database for clang-tidy: one entry a source, with nvcc's commands turned into Clang's.
"""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# Clang's own CUDA prelude includes these, but CUDA 13 dropped the first and the second comes with cuRAND.
ABSENT_HEADERS = ["texture_fetch_functions.h", "curand_mtgp32_kernel.h"]

# It may not be built yet, and would hide a missing #include.
PRECOMPILED_HEADER = re.compile(r" -Xclang -include(-pch)? -Xclang \S+")


def toolkit_flags(build: Path, stubs: Path) -> list[str]:
    """Flags that let Clang parse CUDA newer than itself. The host pass checks kernel bodies too."""
    stubs.mkdir(exist_ok=True)
    for header in ABSENT_HEADERS:
        (stubs / header).touch()
    cache = (build / "CMakeCache.txt").read_text()
    include = Path(re.findall(r"^WARPDIFF_DRIVER_TYPES:\w+=(.+)$", cache, re.MULTILINE)[0]).parent
    return [
        *("-x", "cuda", "--cuda-host-only", "-nocudainc", "-nocudalib", "-Wno-unknown-cuda-version"),
        *("-isystem", str(include), "-isystem", str(include / "cccl"), "-idirafter", str(stubs)),
        *("-include", "__clang_cuda_runtime_wrapper.h"),
        "-D__CLANG_CUDA_TEXTURE_INTRINSICS_H__",  # skips a header that needs texture references, gone since CUDA 12
        *("-Xclang", "-fcuda-allow-variadic-functions"),  # libcu++ declares some for overload resolution
        "-D__noinline__=",  # a keyword to nvcc, unknown to Clang 14
    ]


def preprocessor_flags(command: str) -> Iterator[str]:
    words = iter(shlex.split(command))
    for word in words:
        if word == "-isystem":
            yield from (word, next(words))
        elif word.startswith("-isystem="):
            yield from word.split("=", 1)
        elif word.startswith(("-I", "-D", "-std=")):
            yield word


def main(build: Path, out: Path, sources: list[str]) -> None:
    root = Path.cwd()
    built: dict[Path, dict[str, Any]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        built.setdefault(Path(entry["file"]).resolve(), entry)
    cuda = toolkit_flags(build, out / "stubs")

    entries = []
    for source in (root / name for name in sources):
        entry = built.get(source)
        if source.suffix == ".cu":
            # CMake does not know the sources that tests hand to `warpdiff build`.
            flags = preprocessor_flags(entry["command"]) if entry else ["-std=c++17", "-I.", "-Iinclude"]
            arguments = ["clang++", *cuda, *flags, "-c", str(source)]
            entry = {"directory": str(root), "file": str(source), "arguments": arguments}
        elif entry is None:
            sys.exit(f"{source} is in no CMake target, so its flags are unknown")
        else:
            entry["command"] = PRECOMPILED_HEADER.sub("", entry["command"])
            entry["command"] += " -fdelayed-template-parsing"  # skips the system's templates that go unused
        entries.append(entry)
    (out / "compile_commands.json").write_text(json.dumps(entries, indent=1))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
