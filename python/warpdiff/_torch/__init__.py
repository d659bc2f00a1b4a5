"""Lets code that asks PyTorch for a GPU run with its tensors on the host, with any build of PyTorch."""

import os
import re

import torch

from warpdiff import _adapters, _engine
from warpdiff._torch import cuda_module, operators, placement

OLDEST_VERSION = (2, 6)


def begin_case() -> None:
    torch.default_generator.manual_seed(0)
    torch._C._set_grad_enabled(True)


def install() -> None:
    if tuple(int(part) for part in re.findall(r"\d+", torch.__version__)[:2]) < OLDEST_VERSION:
        oldest = ".".join(map(str, OLDEST_VERSION))
        _engine.refuse(f"unsupported: PyTorch {torch.__version__}; warpdiff needs {oldest} or later")
    os.environ["TORCHDYNAMO_DISABLE"] = "1"  # torch.compile would generate code for the host
    cuda_module.install()
    operators.install()
    placement.install()
    _adapters.before_each_case.append(begin_case)
