#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""What a PyTorch job sees of a fault in the kernel engine."""

import subprocess

from clusters import cluster, joined, peers_namespace, show
from harness import main, trainemu
from runs import read_until, script

# Each child is a job of its own, and has PyTorch from its parent.
CHILDREN = """
for _ in range(2):
    if not os.fork():
        dist.init_process_group("gloo")
        while True:
            total = torch.ones(300_000)
            dist.all_reduce(total)
            print("sum", total.min().item(), total.max().item(), flush=True)
    print("status", os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def test_a_job_gets_an_error_from_a_reset_and_from_a_deleted_nic():
    options = ("--set", "link.mode=message", "--rate", "50mbit")
    with cluster(*options), joined(script(CHILDREN)) as process:
        nic = show()["nic"]
        read_until(process, "sum 4.0 4.0")
        # The peer's end. The job's own would fail with ECONNABORTED, on which Gloo can deadlock.
        reset = ["nsenter", f"--net={peers_namespace()}", "ss", "-HK", "src", nic["last_peer"]]
        assert nic["last_peer"] in subprocess.check_output(reset, text=True)
        read_until(process, "a connection to the real rank broke")
        assert read_until(process, "status") == "status 125\n"

        read_until(process, "sum 4.0 4.0")
        trainemu("link", "set", "rate", "1mbit")
        subprocess.run(["ip", "link", "del", nic["name"]], check=True)
        read_until(process, "the virtual NIC was deleted")
        assert read_until(process, "status") == "status 125\n"


def test_a_dead_peer_is_an_error_in_one_job_and_alive_for_the_next():
    with cluster("--set", "peer.2.dies=1s"), joined(script(CHILDREN)) as process:
        read_until(process, "sum 4.0 4.0")
        read_until(process, "by peer")
        assert read_until(process, "status") == "status 1\n"
        read_until(process, "sum 4.0 4.0")


if __name__ == "__main__":
    main()
