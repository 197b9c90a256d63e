#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Other users and other programs, beside a cluster. selftests/limits/ has the same with jobs."""

import socket
import struct
import subprocess
import sys
from pathlib import Path

from clusters import cluster, show
from harness import main
from runs import record, run
from strangers import call, is_turned_away, listeners, local_listeners, need_root, stranger

PING = struct.pack("<BIB", 0, 0x3C85F7CE, 13) + b"ping"

# A server of the job's own, a fork and an exec. It prints all that the shim could have changed.
BYSTANDER = """
import os, signal, socket
with socket.create_server(("127.0.0.1", 0)) as server:
    with socket.create_connection(server.getsockname()) as client, server.accept()[0] as served:
        client.sendall(b"x" * 5000)
        print(served.recv(5000, socket.MSG_WAITALL) == b"x" * 5000)
print(os.listdir("/proc/self/fd"), len(os.listdir("/proc/self/task")))
print([signal.getsignal(number) for number in sorted(signal.valid_signals())])
print(signal.pthread_sigmask(signal.SIG_BLOCK, []), flush=True)
if not os.fork():
    os.execvp("ls", ["ls", "/proc/self/fd"])
print(os.wait()[1])
"""


def test_the_daemon_turns_strangers_away():
    need_root()
    with cluster("--engine", "user", "--rank", "0-1"):
        daemon = show()["pid"]
        doors, local = listeners(daemon), local_listeners(daemon)
        assert (len(doors), len(local)) == (2, 2)

        def visit():
            callers = [call(door, greeting=word) for door in doors for word in (PING, b"") * 50]
            callers += [call(*address) for address in local * 100]
            assert all(map(is_turned_away, callers))
            return callers

        with stranger(visit):
            assert len(list(Path(f"/proc/{daemon}/fd").iterdir())) < 50
            assert show()["pid"] == daemon
            for door in doors:
                with call(door, greeting=PING) as own:
                    assert own.recv(4, socket.MSG_WAITALL) == b"ping"
    assert not record("fault")


def test_the_shim_is_inert_without_collectives():
    command = [sys.executable, "-c", BYSTANDER]
    alone = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert alone.startswith("True\n")
    assert run(command).stdout == alone
    assert not record("process")


if __name__ == "__main__":
    main()
