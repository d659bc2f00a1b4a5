"""The properties of the device that kernels run on. Each is asked for only when it is read, since the summary mentions
a case that has depended on the size of the simulated GPU."""

from typing import NoReturn

from warpdiff import _engine

# The numbers of cudaDeviceAttr.
ATTRIBUTES = {
    "max_threads_per_block": 1,
    "shared_memory_per_block": 8,
    "warp_size": 10,
    "regs_per_block": 12,
    "clock_rate": 13,
    "multi_processor_count": 16,
    "is_integrated": 18,
    "memory_clock_rate": 36,
    "memory_bus_width": 37,
    "L2_cache_size": 38,
    "max_threads_per_multi_processor": 39,
    "major": 75,
    "minor": 76,
    "shared_memory_per_multiprocessor": 81,
    "regs_per_multiprocessor": 82,
    "is_multi_gpu_board": 84,
    "shared_memory_per_block_optin": 97,
}


def attribute(name: str) -> int:
    return _engine.device_attribute(ATTRIBUTES[name])


def capability() -> tuple[int, int]:
    return attribute("major"), attribute("minor")


def architecture() -> int:
    return 10 * attribute("major") + attribute("minor")


def refuse_streams(what: str) -> NoReturn:
    _engine.refuse(f"unsupported: {what}, since a Python target's launches run one after another on one stream")


class Properties:
    """With the names that PyTorch gives them."""

    @property
    def name(self) -> str:
        return _engine.device_identity()[0]

    @property
    def total_memory(self) -> int:
        return _engine.device_identity()[1]

    def __getattr__(self, name: str) -> int:
        if name not in ATTRIBUTES:
            raise AttributeError(f"the device has no attribute '_cuda_{name}'")
        return attribute(name)
