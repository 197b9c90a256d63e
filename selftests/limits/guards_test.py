#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Jobs beside other users, other emulations and their own children."""

import contextlib
import json
import os
import signal
import socket
import struct
import time
from pathlib import Path

from harness import TRAINEMU, main
from rig import LIBRARIES
from runs import eventually, processes, read_until, record, run, running, script, started
from staging import GLOO, JOBS, LAZY_GLOO, finish, go_on, nccl, reached
from strangers import call, is_turned_away, listeners, local_listeners, need_root, stranger

# Gloo takes a caller for the peer whose number it gives.
AS_PEERS = [struct.pack("<q", peer) for peer in range(4)]
# More than a listener of the daemon's keeps.
SILENT = [b""] * 20


def calls(addresses, greetings):
    return [call(address, greeting=greeting) for address in addresses for greeting in greetings]


@contextlib.contextmanager
def stopped(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def turned_away(callers):
    assert callers and all(map(is_turned_away, callers))
    return callers


def test_a_stranger_cannot_take_a_peers_place_in_gloo():
    need_root()
    with started(LAZY_GLOO) as process:
        addresses = listeners(reached(process, "joined"))
        with stranger(lambda: turned_away(calls(addresses, AS_PEERS + SILENT))):
            finish(process)


def test_nor_by_hanging_up_early_or_binding_to_a_device():
    def visit():
        for caller in calls(addresses, AS_PEERS):
            caller.close()
        bound = socket.socket()
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        bound.connect(*addresses)
        bound.sendall(AS_PEERS[1])
        return bound

    need_root()
    with started(LAZY_GLOO) as process:
        job = reached(process, "joined")
        addresses = listeners(job)
        os.kill(job, signal.SIGSTOP)
        with stranger(visit):
            os.kill(job, signal.SIGCONT)
            finish(process)


def test_a_stranger_cannot_stall_nccl():
    def visit():
        turned_away(calls(peers, SILENT))
        for caller in calls(own, [b"", b"GET / HTTP/1.1\r\n\r\n"] * 5):
            caller.close()
        return calls(own, SILENT)

    need_root()
    for library in LIBRARIES:
        with started(nccl(library)) as process:
            job = reached(process, "joined")
            own, peers = listeners(job), listeners(processes()["trainemud"])
            assert len(own) > 1 and len(peers) > 1
            os.kill(job, signal.SIGSTOP)
            with stranger(visit):
                os.kill(job, signal.SIGCONT)
                finish(process)
        for stage in "joined", "counted":
            Path(stage).unlink()


def test_real_ranks_turn_strangers_away():
    def visit():
        callers = [call(*address, greeting=bytes(4)) for address in posts]
        return turned_away(callers + calls(addresses, AS_PEERS))

    need_root()
    with started(GLOO, "--rank", "0-1") as process:
        jobs = [reached(process, "joined") for _ in range(2)]
        posts = [address for job in jobs for address in local_listeners(job)]
        addresses = [address for job in jobs for address in listeners(job)]
        assert len(posts) == 2
        with stranger(visit):
            finish(process)


def test_nor_can_one_take_a_real_ranks_place_by_hanging_up_early():
    def visit():
        for caller in calls(addresses, AS_PEERS):
            caller.close()

    need_root()
    with started(LAZY_GLOO, "--rank", "0-1") as process:
        jobs = [reached(process, "joined") for _ in range(2)]
        addresses = [address for job in jobs for address in listeners(job)]
        with stopped(*jobs), stranger(visit):
            pass
        finish(process)


def test_a_real_rank_may_leave_a_group_before_another_has_taken_its_call():
    # Which of two ranks calls depends on their ports, so it takes several tries.
    tries = 8
    command = script(f"""
        sys.path.append("{JOBS}")
        from gates import reach
        dist.init_process_group("gloo")
        rank = dist.get_rank()
        for turn in range({tries}):
            reach(f"{{turn}}-{{rank}}")
            dist.destroy_process_group(dist.new_group([0, 1]))
            dist.barrier()
    """)
    with started(command, "--rank", "0-1", "--set", "cluster.ranks_per_node=2") as process:
        for turn in range(tries):
            lines = sorted(read_until(process, f"reached {turn}-") for _ in range(2))
            go_on(f"{turn}-0")
            time.sleep(0.2)
            with stopped(int(lines[0].split()[-1])):
                go_on(f"{turn}-1")
                time.sleep(0.2)
        assert process.wait(60) == 0


def test_a_stranger_cannot_take_the_name_of_a_real_ranks_socket():
    def visit():
        # All that follow from the names that can be seen so far.
        names = {*seen, *(f"{name}/{rank}" for name in seen for rank in range(2))}
        names |= {name[:-1] + digit for name in seen for digit in "01"}
        taken = [socket.socket(socket.AF_UNIX) for _ in names]
        for name, taker in zip(names, taken, strict=True):
            with contextlib.suppress(OSError):
                taker.bind(name)
                taker.listen()
        return taken

    need_root()
    late = (
        'echo "rank $RANK is $$"; [ $RANK = 0 ] || until [ -e go ]; do sleep 0.1; done; exec "$@"'
    )
    with started(["sh", "-c", late, "sh", *GLOO], "--rank", "0-1") as process:
        first = int(read_until(process, "rank 0 is").split()[-1])
        eventually(lambda: local_listeners(first))
        seen = [
            name for pid in (first, processes()["trainemud"]) for name, _ in local_listeners(pid)
        ]
        with stranger(visit):
            go_on("go")
            finish(process)


def test_a_poll_of_the_jobs_own_does_not_disturb_nccl():
    run(nccl(job="polling.py"))


def test_a_server_of_the_jobs_own_is_open_to_all():
    need_root()
    command = script("""
        import ctypes, socket
        dist.init_process_group("gloo")
        server = socket.create_server(("127.0.0.1", 0))
        print("serves", server.getsockname()[1], flush=True)
        os.write(ctypes.CDLL(None).accept(server.fileno(), None, None), b"hello")
    """)

    def visit():
        assert call(("127.0.0.1", port)).recv(5) == b"hello"

    with started(command) as process:
        port = int(read_until(process, "serves").split()[1])
        with stranger(visit):
            assert process.wait(60) == 0


def test_a_launcher_listens_only_on_loopback():
    with started(["torchrun", "--standalone", *GLOO[1:]]) as process:
        job = reached(process, "joined")
        launcher = int(Path(f"/proc/{job}/stat").read_text().rpartition(")")[2].split()[1])
        assert listeners(job) and not listeners(launcher)
        finish(process)


def test_two_emulations_run_side_by_side():
    worlds = 3, 8
    with contextlib.ExitStack() as stack:
        runs = [
            stack.enter_context(
                running([TRAINEMU, "run", "--world", world, "--out", world, "--", *GLOO], 120)
            )
            for world in worlds
        ]
        for stage in "joined", "counted":
            for process in runs:
                reached(process, stage)
            go_on(stage)
        assert [process.wait(60) for process in runs] == [0, 0]
    for world in worlds:
        lines = map(json.loads, Path(f"{world}/record.jsonl").read_text().splitlines())
        assert [line["ranks"] for line in lines if line["type"] == "op"] == [world] * 3


def test_a_job_forks_executes_and_has_workers_in_mid_operation():
    command = script("""
        import subprocess
        from torch.utils.data import DataLoader

        def fork(leave):
            if not os.fork():
                leave()
            assert os.wait()[1] == 0

        def load(method):
            loader = DataLoader(range(8), 2, num_workers=2, multiprocessing_context=method)
            assert sum(batch.sum() for batch in loader) == 28

        if __name__ == "__main__":
            dist.init_process_group("gloo")
            for deed in (
                lambda: fork(lambda: os._exit(0)),
                lambda: fork(lambda: os.execvp("true", ["true"])),
                lambda: subprocess.run([sys.executable, "-c", "pass"], check=True),
                lambda: load("fork"),
                lambda: load("spawn"),
            ):
                ones = torch.ones(100_000)
                work = dist.all_reduce(ones, async_op=True)
                deed()
                work.wait()
                assert (ones == 4).all()
            os.execv(sys.executable, [sys.executable, "next.py"])
    """)
    script('dist.init_process_group("gloo"); dist.barrier()', "next.py")
    run(command, "--rate", "20mbit")
    assert [op["op"] for op in record("op")] == ["all_reduce"] * 5 + ["barrier"]
    assert len({line["pid"] for line in record("process")}) == 1
    assert not record("fault") and not processes()


if __name__ == "__main__":
    main()
