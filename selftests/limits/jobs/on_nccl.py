# SPDX-License-Identifier: MIT
"""Counts the ranks three times."""

from ctypes import byref, c_float, c_size_t, c_void_p, sizeof

from gates import reach
from libnccl import ANY_DIRECTION, FLOAT, SUM, WORLD, call, join


def count():
    ones, memory = (c_float * 1000)(*[1] * 1000), c_void_p()
    size = c_size_t(sizeof(ones))
    call("cudaMalloc", byref(memory), size)
    call("cudaMemcpy", memory, ones, size, ANY_DIRECTION)
    call("ncclAllReduce", memory, memory, c_size_t(len(ones)), FLOAT, SUM, communicator, stream)
    call("cudaStreamSynchronize", stream)
    call("cudaMemcpy", ones, memory, size, ANY_DIRECTION)
    assert set(ones) == {WORLD}


communicator, stream = join()
reach("joined")
count()
count()
reach("counted")
count()
call("ncclCommDestroy", communicator)
