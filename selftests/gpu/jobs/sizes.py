# SPDX-License-Identifier: MIT
"""Runs each operation at sizes around NCCL's chunks, for the daemon to check each message."""

import libnccl as nccl
from libnccl import LEFT, RANK, RIGHT, WORLD, Op, Type

# Elements in the largest buffer: too few to go round, odd ones, and several loops of a ring.
COUNTS = (1, 1000, 16_385, 262_144, 1_000_003, 12_345_679)
KIND, WIDTH = Type.float32, 4


def main() -> None:
    comm = nccl.connect()
    size = max(COUNTS) * WIDTH
    source, out = nccl.upload(bytes(size)), nccl.made("cudaMalloc", size)
    for count in COUNTS:
        block = max(count // WORLD, 1)
        comm.run("AllReduce", source, out, count, KIND, Op.sum)
        comm.run("AllReduce", source, out, count, Type.bfloat16, Op.avg)
        comm.run("ReduceScatter", source, out, block, KIND, Op.sum)
        comm.run("AllGather", source, out, block, KIND)
        comm.run("AlltoAll", source, out, block, KIND)
        for root in (RANK, LEFT):
            comm.run("Broadcast", source, out, count, KIND, root)
            comm.run("Reduce", source, out, count, KIND, Op.sum, root)
        with nccl.group():
            comm.run("Send", source, count, KIND, RIGHT)
            comm.run("Recv", out, count, KIND, LEFT)
    comm.destroy()
    print("result: done")


if __name__ == "__main__":
    main()
