"""Launchers that are written for a GPU. A process takes seconds to import PyTorch, so each target checks much."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import warpdiff

DEVICE = triton.runtime.driver.active.get_active_torch_device()
CAPABILITY = torch.cuda.get_device_capability() if torch.cuda.is_available() else None


@triton.jit(do_not_specialize=["count"])
def twice_kernel(x, out, count):
    index = tl.arange(0, 64)
    tl.store(out + index, 2 * tl.load(x + index, mask=index < count), mask=index < count)


def twice(x, missing=0):
    assert x.is_cuda and x.device == DEVICE and x.device.type == "cuda"
    with torch.cuda.device(x.device):
        out = torch.empty(x.shape, dtype=x.dtype, device="cuda")
        twice_kernel[(1,)](x.contiguous(), out, x.numel() - missing)
    torch.cuda.current_stream().synchronize()
    return out


class Twice(torch.autograd.Function):
    forward = backward = staticmethod(lambda context, x: twice(x))


library = torch.library.Library("tests", "DEF")
library.define("twice(Tensor x) -> Tensor")
library.impl("twice", twice, "CUDA")
library.impl("twice", torch.zeros_like, "CPU")


@triton.jit
def gather_firsts(pointers, out):
    pointer = tl.load(pointers + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(out + tl.program_id(0), tl.load(pointer))


@triton.jit
def copy_tile(source, out):
    tl.store(out + tl.arange(0, 8)[:, None] * 16 + tl.arange(0, 16)[None, :], source.load([0, 0]))


def check_moves(t, x):
    on_host = x.cpu()
    t.expect(not on_host.is_cuda and not (on_host + 1).is_cuda and on_host.to(DEVICE).is_cuda, "devices")
    t.expect(on_host.data_ptr() != x.data_ptr() and x.cuda() is x and x.to(x.device) is x, "a move copies")
    t.expect(torch.zeros(1, device=0).is_cuda and x.new_zeros(1).is_cuda, "new tensors")


def check_autograd_and_operator(t, x):
    leaf = x.clone().requires_grad_()
    Twice.apply(leaf).backward(x)
    t.expect_equal("gradient", leaf.grad, 2 * x)
    t.expect_equal("operator", torch.ops.tests.twice(x), 2 * x)


def check_pointer_table(t, x):
    other = x + 1
    table = torch.tensor([other.data_ptr(), x[-1:].data_ptr()], device="cuda")
    out = x.new_empty(2)
    gather_firsts[(2,)](table, out)
    t.expect_equal("firsts", out, torch.stack([other[0], x[-1]]))


def check_descriptor(t):
    tile = t.tensor("tile", (t.size("rows", 1, 8), 16), torch.bfloat16, -9, 9)
    out = tile.new_empty(8, 16)
    copy_tile[(1,)](TensorDescriptor.from_tensor(tile, [8, 16]), out)
    t.expect_equal("tile", out, torch.nn.functional.pad(tile, (0, 0, 0, 8 - len(tile))))


@warpdiff.target
def correct(t):
    t.expect(CAPABILITY == torch.cuda.get_device_capability(), "the device at import")
    x = t.tensor("x", t.size("n", 1, 64), torch.float32, -9, 9, warpdiff.layouts.stepped)
    t.expect_equal("out", twice(x), 2 * x)
    check_moves(t, x)
    check_autograd_and_operator(t, x)
    check_pointer_table(t, x)
    check_descriptor(t)


@warpdiff.target
def faulty(t):
    x = t.tensor("x", 3, torch.float32, 0, 0)
    if t.pick("mistake", ["unwritten", "on the host"]) == "unwritten":
        t.expect_equal("out", twice(x, missing=1), x)
    else:
        twice_kernel[(1,)](x.cpu(), x, 3)


@warpdiff.target
def side_stream(t):
    import torch._dynamo  # which looks at all of torch.cuda, and which much of PyTorch imports

    torch.cuda.Stream()
