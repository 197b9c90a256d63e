# SPDX-License-Identifier: MIT
"""Polls descriptors whose numbers NCCL's listeners get next, as subprocess.run() may."""

import os
import select

from libnccl import call, join

# It matters only when NCCL has to wait for a caller.
TRIES = 8

call("ncclCommDestroy", join()[0])
for turn in range(TRIES):
    ends = os.pipe()
    poll = select.poll()
    for fd in 0, ends[turn % 2]:
        poll.register(fd)
    os.write(ends[1], b"ready")
    assert len(poll.poll()) == 2
    for fd in ends:
        os.close(fd)
    call("ncclCommDestroy", join()[0])
