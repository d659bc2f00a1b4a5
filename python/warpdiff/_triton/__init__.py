"""Runs Triton's kernels on warpdiff's device. Triton compiles as it always does, and a driver of ours launches.

None of the interfaces that this uses is stable, so only the versions that were tried are accepted.
"""

import os
import re

import triton

from warpdiff import _adapters, _engine

OLDEST_VERSION = (3, 6)
NEWEST_VERSION = (3, 9)


def install() -> None:
    version = tuple(int(part) for part in re.findall(r"\d+", triton.__version__)[:2])
    if not OLDEST_VERSION <= version <= NEWEST_VERSION:
        _engine.refuse(
            f"unsupported: Triton {triton.__version__}; warpdiff works with "
            f"{OLDEST_VERSION[0]}.{OLDEST_VERSION[1]} to {NEWEST_VERSION[0]}.{NEWEST_VERSION[1]}"
        )
    if triton.knobs.runtime.interpret:
        _engine.refuse("unsupported: TRITON_INTERPRET, with which Triton compiles no kernel; unset it")
    from warpdiff._triton import autotuner, driver

    driver.install()
    autotuner.install()
    # Triage assembles changed PTX, and there may be no CUDA Toolkit.
    os.environ["PATH"] = f"{os.environ.get('PATH', '')}:{os.path.dirname(triton.__file__)}/backends/nvidia/bin"
    _adapters.before_cases.append(triton.runtime.cache.triton_key)  # it hashes all of Triton
