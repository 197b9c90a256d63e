#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The shim among NCCL's threads and its own."""

from harness import main
from tsan import borrow

TESTS = {
    "nccl/peers_test.py": [
        "ways_to_start_and_to_end",
        "kernels_that_skip_empty_messages_keep_their_order_and_their_hops",
    ],
}

if __name__ == "__main__":
    globals().update(borrow(TESTS))
    main()
