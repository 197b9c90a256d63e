# SPDX-License-Identifier: MIT
"""What this process has from malloc(). Unlike its resident memory, that has no free space in it."""

from ctypes import CDLL, Structure, c_size_t

FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"


class Mallinfo(Structure):
    _fields_ = tuple((name, c_size_t) for name in FIELDS.split())


mallinfo = CDLL(None).mallinfo2
mallinfo.restype = Mallinfo


def print_heap():
    info = mallinfo()
    print("allocated", info.uordblks + info.hblkhd, flush=True)
