"""The launchers that PyTorch itself calls: backward passes, and the CUDA kernels of custom operators."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from warpdiff._torch.placement import seeming_on_gpu


def with_tensors_on_gpu(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        with seeming_on_gpu():
            return function(*arguments, **keywords)

    return call


def is_called_by_user(function: object) -> bool:
    """torch.library.custom_op wraps the user's function in one of its own."""
    module = getattr(function, "__module__", None) or ""
    return not module.startswith("torch.") or module.startswith("torch._library.custom_ops")


def run_cuda_kernels_on_host() -> None:
    """PyTorch chooses an operator's kernel by the tensors' real device, so the one for CUDA takes the CPU's place."""
    register = torch.library.Library.impl
    with_cuda_kernel: set[tuple[str, str]] = set()

    def impl(library: Any, name: Any, function: Any, dispatch_key: str = "", **options: Any) -> Any:
        if library.ns in ("aten", "prims", "inductor") or not is_called_by_user(function):
            return register(library, name, function, dispatch_key, **options)
        key = dispatch_key or library.dispatch_key
        operator = (library.ns, str(name).rpartition("::")[2])
        if key == "CUDA":
            with_cuda_kernel.add(operator)
            dispatch_key = "CPU"
            torch.library._impls.discard(f"{operator[0]}/{operator[1]}/CPU")
        elif key == "CPU" and operator in with_cuda_kernel:
            return None
        if function is not torch.library.fallthrough_kernel and key != "Meta":
            function = with_tensors_on_gpu(function)
        return register(library, name, function, dispatch_key, **options)

    setattr(torch.library.Library, "impl", impl)


def install() -> None:
    setattr(torch.autograd, "_engine_run_backward", with_tensors_on_gpu(torch.autograd.graph._engine_run_backward))
    run_cuda_kernels_on_host()
