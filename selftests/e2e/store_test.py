#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The daemon's TCPStore."""

import subprocess
import sys

from harness import main
from runs import job, run, script

STRANGER = """
import os, socket, struct
MAGIC = struct.pack("<BI", 0, 0x3C85F7CE)
def ask(request):
    with socket.create_connection(("127.0.0.1", int(os.environ["MASTER_PORT"])), 20) as client:
        client.sendall(request)
        client.shutdown(socket.SHUT_WR)
        return client.recv(100)
assert ask(b"GET / HTTP/1.1") == b""
assert ask(MAGIC + b"\\xff") == b""
assert ask(MAGIC + struct.pack("<BQ", 1, 2**64 - 1)) == b""
assert ask(MAGIC + struct.pack("<BQ", 6, 2**64 - 1)) == b""
assert ask(MAGIC + b"\\x0dping") == b"ping"
"""


def test_it_answers_as_pytorchs_does():
    real = subprocess.run(job("store"), capture_output=True, text=True, check=True).stdout
    assert "get b'here'" in real
    assert run(job("store")).stdout.splitlines() == real.splitlines()


def test_peers_reach_barriers_and_set_their_keys():
    command = script("""
        from torch.distributed.elastic.utils import store as helpers
        dist.init_process_group("gloo")
        dist.barrier(dist.new_group([0, 1]))
        store = dist.TCPStore(os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
        helpers.barrier(store, 4, "barrier")
        print(helpers.synchronize(store, b"mine", 0, 4, "gather"))
    """)
    settings = {"TORCH_DIST_INIT_BARRIER": "1", "GLOO_ENABLE_STORE_V2_API": "1"}
    assert str([b"mine"] * 4) in run(command, env=settings).stdout


def test_nonsense_costs_only_its_sender():
    assert "dropped a client" in run([sys.executable, "-c", STRANGER]).stderr


if __name__ == "__main__":
    main()
