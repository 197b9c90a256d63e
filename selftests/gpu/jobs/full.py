# SPDX-License-Identifier: MIT
"""Usage: full.py BYTES. Sums that many bytes in place, with the GPU's memory all but used up."""

import sys

import libnccl as nccl
from libnccl import WORLD, Op, Type

MIB = 1 << 20
SPARE = 16 * MIB


def use_up_memory() -> None:
    """In pieces, since a GPU does not hand out quite all that it calls free."""
    piece = nccl.free_memory()
    while piece >= 2 * MIB:
        try:
            nccl.made("cudaMalloc", piece)
        except nccl.CallError:
            piece //= 2
    nccl.process.cudaGetLastError()


def main() -> None:
    size, comm = int(sys.argv[1]), nccl.connect()
    values, spare = nccl.made("cudaMalloc", size), nccl.made("cudaMalloc", SPARE)
    # NCCL allocates when it first uses an algorithm or a kernel, and a real job has room for that.
    for count in (1, MIB, min(size // 4, 64 * MIB)):
        comm.run("AllReduce", values, values, count, Type.uint8, Op.sum)
    nccl.call("cudaMemsetAsync", values, 1, size, comm.stream)
    nccl.call("cudaDeviceSynchronize")
    use_up_memory()
    nccl.call("cudaFree", spare)

    comm.run("AllReduce", values, values, size, Type.uint8, Op.sum)
    for offset in (*range(0, size - 99, size // 8), size - 99):
        assert nccl.read(values + offset, 99) == bytes([WORLD % 256]) * 99, offset
    print(f"result: {size:,} elements, with {nccl.free_memory() // MIB} MiB free")
    comm.destroy()


if __name__ == "__main__":
    main()
