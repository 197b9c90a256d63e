#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The shim among Gloo's threads, and the daemon."""

from harness import main
from tsan import borrow

TESTS = {
    "e2e/values_test.py": [
        "a_middle_rank_of_an_odd_world",
    ],
    "e2e/company_test.py": [
        "traffic_between_real_nodes_crosses_their_links",
    ],
    "e2e/fault_test.py": [
        "the_job_fails_when_the_daemon_dies",
        "a_timeout_of_the_jobs_own_is_the_jobs_to_handle",
    ],
}

if __name__ == "__main__":
    globals().update(borrow(TESTS))
    main()
