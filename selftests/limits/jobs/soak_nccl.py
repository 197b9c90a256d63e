# SPDX-License-Identifier: MIT
"""Usage: soak_nccl.py LAPS COUNT. Each lap has COUNT collectives."""

import sys
from ctypes import byref, c_size_t, c_void_p

from gates import reach
from heap import print_heap
from libnccl import FLOAT, SUM, WORLD, call, join

LAPS, COUNT = map(int, sys.argv[1:])
# More than the daemon keeps plans for.
SIZES = 1500
TURNS_AT_ONCE = 10

communicator, stream = join()
source, result = c_void_p(), c_void_p()
for memory in source, result:
    call("cudaMalloc", byref(memory), c_size_t(4 * SIZES * WORLD))
for lap in range(LAPS):
    for turn in range(COUNT // 4):
        data = source, result, c_size_t(1 + turn % SIZES), FLOAT
        call("ncclAllReduce", *data, SUM, communicator, stream)
        call("ncclAllGather", *data, communicator, stream)
        call("ncclReduceScatter", *data, SUM, communicator, stream)
        call("ncclBroadcast", *data, turn % WORLD, communicator, stream)
        if turn % TURNS_AT_ONCE == 0:
            call("cudaStreamSynchronize", stream)
    call("cudaStreamSynchronize", stream)
    print_heap()
    reach(f"lap-{lap}")
call("ncclCommDestroy", communicator)
