#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""What operations return, and what the record says of them."""

import os
import socket
import subprocess

from harness import main
from runs import job, record, report, run, script

# They share the imports, which take longer than the job. Only rank 0 is heard.
FORKED_RANKS = """
    import multiprocessing, runpy, torch._dynamo

    def work(rank):
        os.environ["RANK"] = str(rank)
        sys.stdout = open(os.devnull, "w") if rank else sys.stdout
        del sys.argv[0]
        runpy.run_path(sys.argv[0])

    for rank in range(int(os.environ["WORLD_SIZE"])):
        multiprocessing.get_context("fork").Process(target=work, args=[rank]).start()
"""


def check_values(world, rank, **options):
    done = run(job("values"), "--rank", rank, world=world, **options)
    assert f"rank {rank} of {world}: all is right" in done.stdout
    assert all("end" in operation for operation in record("op"))


def test_two_ranks():
    check_values(2, 0)


def test_a_middle_rank_of_an_odd_world():
    check_values(7, 3)
    invented = {(row["op"], row["values"]) for row in report()["invented"]}
    assert {("broadcast", "kept"), ("recv", "echo"), ("scatter", "noise")} < invented


def test_the_last_of_64_ranks_connected_lazily():
    check_values(64, 63, env={"TORCH_GLOO_LAZY_INIT": "1"})


def test_16384_ranks():
    command = script("""
        dist.init_process_group("gloo")
        count = torch.ones(3)
        dist.all_reduce(count)
        dist.broadcast(count, 0)
        dist.barrier()
        print(count.tolist())
    """)
    assert "[16384.0, 16384.0, 16384.0]" in run(command, world=16384).stdout


def test_operations_on_one_tensor_may_run_at_once():
    # What two of them change is then a matter of chance, as among real ranks.
    command = script("""
        dist.init_process_group("gloo")
        tensor = torch.ones(10**7)
        whole = dist.all_reduce(tensor, async_op=True)
        time.sleep(0.05)
        dist.all_reduce(tensor[:1000])
        whole.wait()
        assert tensor[:1000].min() >= 4 and (tensor[1000:] == 4).all()
    """)
    run(command, "--rate", "1gbit")
    assert sum("end" in operation for operation in record("op")) == 2


def losses(output):
    return [line for line in output.splitlines() if line.startswith("loss")]


def test_ddp_loses_what_real_ranks_do():
    command, world = job("train", "--steps", "8"), 4
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    shared = {"WORLD_SIZE": world, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"} | {k: str(v) for k, v in shared.items()}
    real = losses(
        subprocess.check_output(
            [*script(FORKED_RANKS), *command[1:]], env=environment, text=True, timeout=120
        )
    )
    assert len(set(real)) == 8
    assert losses(run(command, world=world).stdout) == real


def test_no_operation_beats_its_link():
    command = script("""
        dist.init_process_group("gloo")
        tensor = torch.zeros(250_000)
        dist.all_reduce(tensor)
        dist.all_gather_into_tensor(tensor, tensor[:62_500].clone())
        dist.recv(tensor, 1)
    """)
    run(command, "--rate", "100mbit", "--latency", "5ms")
    assert [operation["op"] for operation in record("op")] == ["all_reduce", "all_gather", "recv"]
    for operation, megabytes in zip(record("op"), (1.5, 0.75, 1), strict=True):
        assert 1 < operation["received"] / (megabytes * 1e6) < 1.01
        assert operation["end"] - operation["start"] > megabytes * 80e6 * 1538 / 1448


def test_a_peer_that_catches_up_keeps_its_messages_in_order():
    command = script("""
        dist.init_process_group("gloo")
        pair = dist.new_group([0, 1])
        dist.broadcast(torch.ones(10**6), 0)
        first = dist.irecv(torch.zeros(1000), 3)
        dist.barrier(pair)
        second = dist.irecv(torch.zeros(10), 3)
        first.wait(), second.wait()
    """)
    run(command, "--rate", "100mbit")
    first, second = (operation for operation in record("op") if operation["op"] == "recv")
    assert first["received"] > 4000 > second["received"]
    assert first["end"] < second["end"]


def test_a_straggler_delays_only_its_groups():
    command = script("""
        dist.init_process_group("gloo")
        for members in ([0, 2, 4], [0, 5, 7]):
            dist.all_reduce(torch.zeros(1000), group=dist.new_group(members))
    """)
    run(command, "--set", "peer.5.delay=200ms", world=8)
    spared, delayed = record("op")
    assert spared["lag"] == 0
    assert delayed["end"] - delayed["issue"] > 200e6


if __name__ == "__main__":
    main()
