#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The threads of a search."""

from harness import main
from tsan import borrow

TESTS = {
    "e2e/search_test.py": [
        "every_strategy_is_accounted_for_with_any_number_of_threads",
    ],
}

if __name__ == "__main__":
    globals().update(borrow(TESTS))
    main()
