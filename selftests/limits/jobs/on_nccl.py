# SPDX-License-Identifier: MIT
"""Counts the ranks three times. Without PyTorch, which cannot load the oldest NCCL."""

import os
from ctypes import CDLL, Structure, byref, c_char, c_float, c_size_t, c_void_p, sizeof

from stages import reach

WORLD = int(os.environ["WORLD_SIZE"])
FLOAT, SUM, ANY_DIRECTION = 7, 0, 4
LOADED = CDLL(None)


class UniqueId(Structure):
    _fields_ = (("internal", c_char * 128),)


def call(name, *arguments):
    assert not getattr(LOADED, name)(*arguments), name


def count():
    ones, memory = (c_float * 1000)(*[1] * 1000), c_void_p()
    size = c_size_t(sizeof(ones))
    call("cudaMalloc", byref(memory), size)
    call("cudaMemcpy", memory, ones, size, ANY_DIRECTION)
    call("ncclAllReduce", memory, memory, c_size_t(len(ones)), FLOAT, SUM, communicator, stream)
    call("cudaStreamSynchronize", stream)
    call("cudaMemcpy", ones, memory, size, ANY_DIRECTION)
    assert set(ones) == {WORLD}


unique, communicator, stream = UniqueId(), c_void_p(), c_void_p()
call("cudaStreamCreateWithFlags", byref(stream), 1)
call("ncclGetUniqueId", byref(unique))
call("ncclCommInitRank", byref(communicator), WORLD, unique, 0)
reach("joined")
count()
count()
reach("counted")
count()
call("ncclCommDestroy", communicator)
