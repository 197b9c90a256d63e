# SPDX-License-Identifier: MIT
"""NCCL without PyTorch, which cannot load the oldest release."""

import os
from ctypes import CDLL, Structure, byref, c_char, c_void_p

WORLD = int(os.environ["WORLD_SIZE"])
BYTE, FLOAT, SUM, ANY_DIRECTION = 1, 7, 0, 4
LOADED = CDLL(None)


class UniqueId(Structure):
    _fields_ = (("internal", c_char * 128),)


def call(name, *arguments):
    assert not getattr(LOADED, name)(*arguments), name


def join():
    """Return a communicator and a stream."""
    unique, communicator, stream = UniqueId(), c_void_p(), c_void_p()
    call("cudaStreamCreateWithFlags", byref(stream), 1)
    call("ncclGetUniqueId", byref(unique))
    call("ncclCommInitRank", byref(communicator), WORLD, unique, 0)
    return communicator, stream
