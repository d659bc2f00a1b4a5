"""Fuzzes GPU kernels against a reference in NumPy or PyTorch. A target draws inputs, runs a kernel, and compares:

    @warpdiff.target
    def softmax_rows(t: warpdiff.Case) -> None:
        x = t.tensor("x", (t.size("rows", 1, 64), t.size("columns", 1, 2000)), torch.float32, -20, 20)
        t.expect_near("out", softmax(x), torch.softmax(x.double(), 1), rel=1e-4, abs=1e-30)

`warpdiff fuzz FILE.py` and pytest run the targets of a file.
"""

import importlib
from typing import TYPE_CHECKING

from warpdiff._targets import target

__all__ = ["Case", "Kernel", "Module", "Tolerance", "layouts", "target", "tolerance_from", "usual_tolerance"]

if TYPE_CHECKING:
    from warpdiff import layouts
    from warpdiff._case import Case
    from warpdiff._comparisons import Tolerance, tolerance_from, usual_tolerance
    from warpdiff._kernels import Kernel, Module
else:
    _HOMES = {
        "Case": "warpdiff._case",
        **dict.fromkeys(["Kernel", "Module"], "warpdiff._kernels"),
        **dict.fromkeys(["Tolerance", "tolerance_from", "usual_tolerance"], "warpdiff._comparisons"),
    }

    # The command and the pytest plugin import this package too, and need neither the engine nor NumPy.
    def __getattr__(name):
        if name == "layouts":
            return importlib.import_module("warpdiff.layouts")
        if name not in _HOMES:
            raise AttributeError(f"module 'warpdiff' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)
