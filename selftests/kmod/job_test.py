#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""PyTorch on the kernel engine. A guest takes a minute to import it, so one job does it all."""

import json

from harness import main
from runs import JOBS, record, report, run, script

BOTH = f"""
import runpy, subprocess
for sys.argv in [["{JOBS}/values.py", "150001"], ["{JOBS}/train.py", "--steps", "3"]]:
    runpy.run_path(sys.argv[0], run_name="__main__")
subprocess.run("ip -s -j link show $TRAINEMU_INTERFACE >nic.json", shell=True, check=True)
"""


def test_values_and_ddp_cross_the_nic():
    options = ("--engine", "kernel", "--rate", "1gbit", "--set", "link.loss=0.01%")
    done = run(script(BOTH), *options, "--watchdog", "1h", timeout=540)
    assert done.stdout.count("loss") == 3
    assert (report()["engine"], report()["mode"]) == ("kernel", "packet")
    with open("nic.json") as file:
        counters = json.load(file)[0]["stats64"]
    assert counters["tx"]["bytes"] > sum(op["sent"] for op in record("op")) > 10**7
    assert counters["rx"]["bytes"] > sum(op["received"] for op in record("op")) > 10**7


if __name__ == "__main__":
    main()
