#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""PyTorch on the kernel engine. A guest takes a minute to import it, so one process does that."""

import json
import subprocess

from clusters import cluster, joined, show
from harness import main, trainemu
from runs import JOBS, read_until, script

# Each child is a job of its own, and has PyTorch from its parent.
CHILDREN = f"""
import datetime, faulthandler, runpy

def values_and_ddp():
    faulthandler.dump_traceback_later(360, exit=True)
    for sys.argv in [["{JOBS}/values.py", "150001"], ["{JOBS}/train.py", "--steps", "3"]]:
        runpy.run_path(sys.argv[0], run_name="__main__")

def forever():
    # Gloo can overlook a reset in mid-message, and then fails only by its time limit.
    dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=60))
    while True:
        total = torch.ones(300_000)
        dist.all_reduce(total)
        print("sum", total.min().item(), total.max().item(), flush=True)

for job in values_and_ddp, forever, forever:
    if not os.fork():
        job()
        sys.stdout.flush()
        os._exit(0)
    print("status", os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def check_values_and_ddp(process):
    for _ in range(3):
        read_until(process, "loss")
    assert read_until(process, "status") == "status 0\n"
    status = show()
    assert (status["engine"], status["mode"]) == ("kernel", "packet")
    listing = subprocess.check_output(["ip", "-s", "-j", "link", "show", status["nic"]["name"]])
    counters = json.loads(listing)[0]["stats64"]
    assert counters["tx"]["bytes"] > status["sent_bytes"] > 10**7
    assert counters["rx"]["bytes"] > status["received_bytes"] > 10**7


def check_reset(process, nic):
    read_until(process, "sum 4.0 4.0")
    subprocess.run(["ss", "-K", "dst", nic["last_peer"]], check=True, capture_output=True)
    assert read_until(process, "status") != "status 0\n"


def check_deleted_nic(process, nic):
    read_until(process, "sum 4.0 4.0")
    trainemu("link", "set", "rate", "1mbit")
    subprocess.run(["ip", "link", "del", nic["name"]], check=True)
    read_until(process, "the virtual NIC was deleted")
    assert read_until(process, "status") == "status 125\n"


def test_values_and_ddp_cross_the_nic_and_its_faults_are_errors():
    options = ("--rate", "1gbit", "--set", "link.loss=0.01%", "--watchdog", "1h")
    with cluster(*options), joined(script(CHILDREN)) as process:
        nic = show()["nic"]
        check_values_and_ddp(process)
        print("# values and DDP are right")
        check_reset(process, nic)
        print("# a reset is an error")
        check_deleted_nic(process, nic)


if __name__ == "__main__":
    main()
