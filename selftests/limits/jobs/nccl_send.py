# SPDX-License-Identifier: MIT
"""Usage: nccl_send.py BYTES. They are zeros that take no memory."""

import mmap
import sys
from ctypes import c_size_t, c_void_p

from libnccl import BYTE, LOADED, call, join

size = c_size_t(int(sys.argv[1]))
LOADED.mmap.restype = c_void_p
zeros = LOADED.mmap(None, size, mmap.PROT_READ, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, None)
communicator, stream = join()
call("ncclSend", c_void_p(zeros), size, BYTE, 1, communicator, stream)
call("cudaStreamSynchronize", stream)
