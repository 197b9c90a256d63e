#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The limits of docs/limits.md. Each is refused by name, within caps on memory and time."""

import resource
import sys
from pathlib import Path

from caps import LARGE, SMALL, capped, capped_run
from harness import SkipError, main
from runs import OUT, processes, record, script
from staging import nccl

BEGIN = 'dist.init_process_group("gloo")\n'
TIB = 1 << 40

STORE_CLIENT = """
import os, socket, struct
def keeps(size):
    request = struct.pack("<BIBQcQ", 0, 0x3C85F7CE, 1, 1, b"k", size) + bytes(size) + b"\\x0dping"
    with socket.create_connection(("127.0.0.1", int(os.environ["MASTER_PORT"]))) as client:
        try:
            client.sendall(request)
            return client.recv(4) == b"ping"
        except ConnectionError:
            return False
assert not keeps(65 << 20) and keeps(63 << 20)
"""


def test_ranks():
    for world in 131_073, 10**18:
        assert "(2 to 131072)" in capped_run(SMALL, ["true"], world=world, status=2)
    assert "the most is 64" in capped_run(SMALL, ["true"], "--rank", "0-64", world=130, status=2)
    assert not OUT.exists()
    errors = capped_run(LARGE, ["true"], "--rank", "0-63", world=131_072, status=0)
    assert "ranks 0 to 63 of 131072 are real" in errors


def test_groups():
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 17_000:
        raise SkipError("so many groups need 17,000 descriptors")
    command = script("""
        dist.init_process_group("gloo")
        options = dist.ProcessGroupGloo._Options()
        options._devices, options._threads = [dist.ProcessGroupGloo.create_default_device()], 1
        store, groups = dist.distributed_c10d._get_default_store(), []
        while len(groups) < 4096:
            print("has", len(groups) + 1, "groups", file=sys.stderr)
            groups.append(
                dist.ProcessGroupGloo(dist.PrefixStore(f"g{len(groups)}", store), 0, 2, options)
            )
    """)
    errors = capped_run((*LARGE, "-s 512"), command, world=2)
    assert "has 4096 groups\ntrainemu: the real rank is in more than 4096 groups at once" in errors
    assert not processes()


def test_an_operation_on_gloo():
    source = f"""import mmap
zeros = mmap.mmap(-1, {TIB + 1}, mmap.MAP_PRIVATE, mmap.PROT_READ)
dist.barrier()
dist.send(torch.frombuffer(zeros, dtype=torch.uint8), 1)"""
    errors = capped_run(LARGE, script(BEGIN + source))
    assert f"send of {TIB + 1} bytes on 4 ranks: the limit is 1 TiB" in errors, errors
    assert [op["op"] for op in record("op")] == ["barrier"]


def test_an_operation_on_nccl():
    errors = capped_run(LARGE, [*nccl(job="nccl_send.py"), TIB + 1])
    assert f"send of {TIB + 1} bytes: the limit is 1 TiB" in errors, errors


def test_an_operations_frames():
    command = ["env", "NCCL_P2P_NET_CHUNKSIZE=4096", *nccl(job="nccl_send.py"), TIB // 8]
    errors = capped_run(LARGE, command)
    assert f"send of {TIB // 8} bytes: the limit is 16,777,216 messages" in errors, errors


def test_a_recording():
    source = """message = torch.ones(65536, dtype=torch.uint8)
for _ in range(1030):
    dist.broadcast(message, 0)"""
    words = "record", "--world", 2, "--steps", 2000, "--out", OUT, "--", *script(BEGIN + source)
    errors = capped(LARGE, *words, status=0)
    assert errors.count("rank-1.txt is full; later messages are left out") == 1, errors
    with (OUT / "rank-1.txt").open() as lines:
        assert sum(line == f"broadcast {'01' * 65536}\n" for line in lines) == 1024


def test_a_request_to_the_store():
    errors = capped_run(SMALL, [sys.executable, "-c", STORE_CLIENT], status=0)
    assert errors.count("is over 64 MiB") == 1


def test_files_of_settings():
    for words in ("check", "-c", "/dev/zero"), ("run", "-c", "/dev/zero", "true"):
        assert "over 16 MiB" in capped(SMALL, *words, status=2), words
    Path("full.ini").write_text("[cluster]\nworld = 2\n".ljust(16 << 20, "\n"))
    capped(SMALL, "check", "-c", "full.ini", status=0)


if __name__ == "__main__":
    main()
