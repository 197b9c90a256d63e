# SPDX-License-Identifier: MIT
"""The shim's kernel against PyTorch's arithmetic on the CPU, for each type and operator."""

import ctypes

import libnccl as nccl
import torch
from libnccl import WORLD, Op, Type
from torch import Tensor

COUNT = 70_001
# PyTorch hardly computes with wide unsigned types, and the bits are the same.
SIGNED = {Type.uint32: torch.int32, Type.uint64: torch.int64}


def as_bytes(tensor: Tensor) -> bytes:
    return ctypes.string_at(tensor.data_ptr(), tensor.nbytes)


def from_bytes(data: bytes, dtype: torch.dtype) -> Tensor:
    return torch.frombuffer(bytearray(data), dtype=dtype)


def inputs(dtype: torch.dtype) -> Tensor:
    """Every value of a narrow type, and random bits for a wide one."""
    if dtype.itemsize <= 2:
        return torch.arange(COUNT).to(torch.int16).view(dtype)
    return torch.randint(256, (COUNT * dtype.itemsize,), dtype=torch.uint8).view(dtype)


def rounded(values: Tensor, dtype: torch.dtype) -> Tensor:
    if dtype.is_floating_point and dtype.itemsize == 1:
        values = values.clamp(torch.finfo(dtype).min, torch.finfo(dtype).max)
    return values.to(dtype)


def widened(values: Tensor) -> Tensor:
    return values.double() if values.is_floating_point() else values


def expect(got: Tensor, wanted: Tensor, what: str) -> None:
    """Only a product of doubles depends on the order in which it is rounded."""
    tolerance = 1e-14 if what == "float64 prod" else 0
    torch.testing.assert_close(
        widened(got),
        widened(rounded(wanted, got.dtype)),
        rtol=tolerance,
        atol=1e-307 if tolerance else 0,
        equal_nan=True,
        msg=lambda text: f"{what}: {text}",
    )


def check_type(comm: nccl.Communicator, kind: Type) -> int:
    dtype = SIGNED.get(kind) or getattr(torch, kind.name)
    values = inputs(dtype)
    scalar = torch.tensor([0.3 if dtype.is_floating_point else 77]).to(dtype)
    x = widened(values)
    scaled = widened(rounded(x * widened(scalar), dtype)) * WORLD
    source, out = nccl.upload(as_bytes(values)), nccl.upload(bytes(values.nbytes + dtype.itemsize))

    with (
        comm.scaled_sum(as_bytes(scalar), kind) as from_host,
        comm.scaled_sum(nccl.upload(as_bytes(scalar)), kind) as from_gpu,
    ):
        cases: dict[str, tuple[int, Tensor]] = {
            "sum": (Op.sum, x * WORLD),
            "prod": (Op.prod, x**WORLD),
            "scaled sum": (from_host, scaled),
            "sum scaled on the GPU": (from_gpu, scaled),
        }
        for name, (op, wanted) in cases.items():
            for to in (out, out + dtype.itemsize):
                comm.run("AllReduce", source, to, len(values), kind, op)
                got = from_bytes(nccl.read(to, values.nbytes), dtype)
                expect(got, wanted, f"{kind.name} {name}")
    for op in (Op.max, Op.min, Op.avg):
        nccl.write(out, bytes(values.nbytes))
        comm.run("AllReduce", source, out, len(values), kind, op)
        assert nccl.read(out, values.nbytes) == as_bytes(values), f"{kind.name} {op.name}"
    return len(cases) + 3


def main() -> None:
    torch.manual_seed(0)
    comm = nccl.connect()
    counts = [check_type(comm, kind) for kind in Type if nccl.reduces(kind)]
    comm.destroy()
    print(f"result: {len(counts)} types, {counts[0]} operators")


if __name__ == "__main__":
    main()
