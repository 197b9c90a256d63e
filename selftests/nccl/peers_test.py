#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""NVIDIA's libnccl against emulated peers."""

import json
import sys
from pathlib import Path

from emulation import durations, emulate, methods
from harness import ROOT, SkipError, main, trainemu
from rig import JOBS, LIBRARIES, NEWEST, OLDEST, WITH_GPU, lines, real_collectives, torch_has_cuda
from runs import record, report, run, script

EVERYTHING = """
    all_reduce:4 all_reduce:64KiB all_reduce:5000004 reduce:1MiB,root=0 broadcast:4000,root=1
    broadcast:3000004,root=0 all_gather:{small} reduce_scatter:{small} all_gather:{large}
    reduce_scatter:{large} sendrecv:4 sendrecv:3000004 all_to_all:{small} gather:{small},root=0
    scatter:{small},root=1 all_reduce:40000,group=12 all_reduce:4+broadcast:1MiB+sendrecv:4000
    all_reduce:1MiB,graph,repeats=3
"""


def everything(world):
    return EVERYTHING.format(small=1024 * world, large=40_000 * world)


def test_every_operation_on_the_oldest_release():
    emulate(everything(7), "--rate", "2gbit", world=7, library=OLDEST)
    assert methods() >= {"ring/simple", "tree/ll", "pat/simple", "p2p/simple"}
    assert {"all_to_all", "gather", "reduce_scatter"} < {op["op"] for op in record("op")}
    assert report()["nccl"]["version"] == "2.28.3"
    assert not report()["nccl"]["thinning"] and "loses track" not in str(report()["warnings"])


def test_every_operation_thinned_on_the_newest():
    emulate(everything(40), "--rank", 24, "--rate", "100gbit", world=40)
    assert methods() >= {"tree/ll", "tree/simple", "pat/simple", "p2p/simple"}
    assert report()["nccl"]["thinning"]


def test_the_peers_send_what_real_ranks_do():
    """The stand-in GPU sums up the steps and the sizes of the messages that its kernels take."""
    cases = "all_reduce:1000004 all_reduce:3000 all_gather:300012 reduce:700004 sendrecv:3MiB"
    for algorithms, protocols in (
        ("Ring", "Simple;allgather:LL"),
        ("Tree,PAT;reduce:Ring", "LL,Simple"),
    ):
        env = {"NCCL_ALGO": algorithms, "NCCL_PROTO": protocols}
        real = real_collectives(3, *cases.split(), env=env, library=NEWEST)[1][1:]
        link = ("--rate", "10gbit", "--latency", 0, "--set", "link.thinning=off")
        emulated = emulate(cases, "--rank", 1, *link, world=3, env=env)
        for line in real:
            assert emulated[line["case"]]["awaited"] == line["awaited"], line
        assert sum(op["received"] for op in record("op")) == sum(
            line["awaited"]["bytes"] + 4 * line["awaited"]["messages"] for line in real
        )


def test_two_ranks_have_two_trees_with_the_same_connections():
    for rank in 0, 1:
        emulate("all_reduce:4MiB", "--rank", rank, world=2, env={"NCCL_ALGO": "Tree"})
        assert [(op["algorithm"], op["channels"] > 1) for op in record("op")] == [("tree", True)]


def test_16384_ranks():
    cases = "all_reduce:4 all_reduce:4MiB all_gather:1MiB broadcast:4,root=16383 sendrecv:4"
    emulate(cases, "--rank", 12345, "--latency", "1us", world=16384)
    assert methods() >= {"tree/ll", "tree/simple", "pat/simple"}


def test_an_all_to_all_with_more_sockets_than_a_schedule_names():
    emulate("all_to_all:1200000,repeats=2", "--rank", 299, world=300)
    assert sum(op["sent"] for op in record("op")) > 2 * 299 * 4000


def test_ways_to_start_and_to_end():
    cases = "all_reduce:1MiB finalize destroy"
    emulate(f"--nonblocking --scalable 3 {cases}", "--rank", 3, world=9, library=OLDEST)
    emulate("all_reduce:1MiB", world=2, env={"RIG_VMM": "0"})
    emulate("all_reduce:4 abort:100MiB,late=100", "--rate", "100kbit")
    assert len([op for op in record("op") if "end" in op]) == 1


def test_split_follows_the_configured_layout_and_shrink_the_job():
    cases = (
        "split,block=4 all_reduce:4 destroy split,stride=4 all_reduce:4 shrink,peer=0 all_reduce:4"
    )
    for library in LIBRARIES:
        emulate(cases, "--rank", 6, "--set", "parallel.tp=4", world=24, library=library)
        assert [(op["ranks"], op["rank"]) for op in record("op")] == [(4, 2), (6, 1), (5, 0)]
    assert any("the data group of 6 ranks" in warning for warning in report()["warnings"])


def test_no_operation_beats_its_link():
    """Thinned, the root of a broadcast fills no socket buffer, and must block all the same."""
    cases = "all_reduce:4MiB broadcast:4MiB,root=1 recv:4MiB,peer=1 broadcast:48MiB,root=0"
    for thinning in "on", "off":
        emulate(f"--no-check {cases}", "--rate", "1gbit", "--set", f"link.thinning={thinning}")
        once = 4 * 2**20 * 8 / 1e9
        assert durations("all_reduce")[0] > 1.5 * once
        # Its sender left the broadcast first, and could begin as soon as the link was free.
        # A busy host sees the broadcast's end later than that.
        broadcast, receive = record("op")[1:3]
        free = min(broadcast["end"], broadcast["start"] + broadcast["planned"])
        assert receive["end"] - free > once * 1e9
        assert durations("broadcast")[0] > once and durations("broadcast")[1] > 6 * once


def test_a_collective_waits_for_the_receiver_of_a_send_that_has_returned():
    emulate("send:4,peer=1 all_reduce:4 send:1MiB,peer=1 all_reduce:4", "--rate", "20mbit")
    send, all_reduce = record("op")[-2:]
    assert all_reduce["end"] - send["start"] > 2**20 * 8 / 20e6 * 1e9


def test_the_peers_wait_for_the_kernel_and_for_a_straggler():
    """NCCL announces an operation when it is queued, here long before its stream comes to it."""
    # A transfer to the real rank itself would make the oldest release stamp later kernels wrongly.
    cases = "all_to_all:64KiB gather:64KiB,root=0 scatter:64KiB,root=0 sendrecv:4,shift=0"
    late = "recv:1MiB,peer=1,stall=300"
    times = emulate(f"--no-check {cases} {late}", "--rate", "100mbit", library=OLDEST)[late]
    assert 2**20 * 8 / 100e6 < durations("recv")[0] <= times["seconds"][0] + 0.01
    emulate("all_reduce:4,repeats=2", "--set", "peer.2.delay=200ms")
    assert min(durations("all_reduce")) > 0.19


def test_a_replay_after_a_call_outside_its_graph_is_untrusted_where_nccl_miscounts():
    source = """if True:
        import ctypes, libnccl as nccl
        comm, graph = nccl.connect(), ctypes.c_void_p()
        arguments = ("AllReduce", *[nccl.upload(bytes(4))] * 2, 1, nccl.Type.int32, nccl.Op.sum)
        nccl.call("cudaStreamBeginCapture", comm.stream, 0)
        comm.run(*arguments)
        nccl.call("cudaStreamEndCapture", comm.stream, ctypes.byref(graph))
        comm.run(*arguments)
        executable = nccl.made("cudaGraphInstantiateWithFlags", graph, 0)
        nccl.call("cudaGraphLaunch", executable, comm.stream)
        nccl.call("cudaDeviceSynchronize")
    """
    for library in LIBRARIES:
        env = {"NCCL_LIB": str(library), "PYTHONPATH": str(ROOT / "selftests" / "gpu" / "jobs")}
        run([WITH_GPU, sys.executable, "-c", source], "--rank", 2, world=5, env=env)
        assert ("loses track" in str(report()["warnings"])) == (library == OLDEST)


def test_kernels_that_skip_empty_messages_keep_their_order_and_their_hops():
    env = {"NCCL_ALGO": "Ring", "NCCL_PROTO": "LL"}
    emulate("all_reduce:4,repeats=20,queued", "--rank", 7, "--latency", "1ms", world=8, env=env)
    assert sum(durations("all_reduce")) > 20 * 14e-3


def test_pat_back_to_back_is_pointed_out():
    for algorithm in "PAT", "Ring":
        emulate(
            "--no-check all_gather:1MiB,repeats=12,queued",
            "--rate",
            "500mbit",
            env={"NCCL_ALGO": algorithm},
        )
        assert ("back to back" in str(report()["warnings"])) == (algorithm == "PAT")


def test_nccl_tunes_for_the_emulated_nic_as_the_model_does():
    chosen = set()
    for link in ("--rate", "400gbit", "--latency", "2us"), ("--rate", "1gbit", "--latency", "2us"):
        emulate("all_reduce:1MiB", *link, world=64)
        arguments = ("--library", "nccl", "--op", "all_reduce", "--size", "1MiB", "--json")
        model = json.loads(trainemu("collective", "--world", 64, *link, *arguments).stdout)
        assert methods() == {f"{model['algorithm']}/{model['protocol']}"}
        chosen |= methods()
    assert len(chosen) == 2


def test_transport_variables_are_overridden_and_tuning_ones_honoured():
    Path("site.xml").write_text('<system version="1"></system>')
    Path("nccl.conf").write_text("NCCL_TOPO_FILE=site.xml\n")
    env = {
        "NCCL_SOCKET_IFNAME": "eth7",
        "NCCL_NET": "IB",
        "NCCL_NSOCKS_PERTHREAD": "4",
        "NCCL_CONF_FILE": "nccl.conf",
        "NCCL_ALGO": "Tree;allgather:Ring",
        "NCCL_BUFFSIZE": "65536",
        "NCCL_MIN_NCHANNELS": "6",
    }
    emulate("all_reduce:8MiB all_gather:6000020", "--rank", 2, world=5, env=env)
    assert [(op["algorithm"], op["channels"]) for op in record("op")] == [("tree", 6), ("ring", 6)]
    overridden = {text.partition("=")[0] for text in report()["nccl"]["overrides"]}
    assert overridden == {*list(env)[:3], "NCCL_TOPO_FILE"}


def test_pytorch_with_lazy_and_with_split_groups():
    """Its subgroup is the odd ranks, which nothing but the job tells."""
    if not torch_has_cuda():
        raise SkipError("this PyTorch is not built for CUDA")
    for option in [], ["--device-id"]:
        command = [WITH_GPU, sys.executable, JOBS / "torch_nccl.py", *option]
        env = {"TORCH_NCCL_RANKS_PER_ROOT": "4"} if option else {}
        done = run(command, "--rank", 5, "--set", "peer.4.delay=1ms", world=16, env=env)
        assert lines(done.stdout)[-1] == {"passed": "graph"}
        sums = [op for op in record("op") if op["op"] == "all_reduce" and "library" in op]
        lags = {(op["ranks"], op["lag"] > 0) for op in sums}
        assert lags == {(16, True), (8, False)}
        assert {op.get("library") for op in record("op")} == {"nccl", None}


def test_pytorchs_mesh_has_its_groups_and_steps_end_when_the_gpu_gets_there():
    if not torch_has_cuda():
        raise SkipError("this PyTorch is not built for CUDA")
    job = script("""
        from torch.distributed.device_mesh import init_device_mesh
        dist.init_process_group("nccl", device_id=torch.device("cuda", 0))
        mesh = init_device_mesh("cuda", (4, 2), mesh_dim_names=("dp", "tp"))
        gradient = torch.zeros(2**18).to("cuda")
        optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
        for _ in range(30):
            dist.all_reduce(gradient, group=mesh["dp"].get_group())
            optimizer.step()
        torch.cuda.synchronize()
    """)
    run([WITH_GPU, *job], "--rank", 5, "--rate", "200mbit", "--steps", 8, world=8)
    assert {(op["ranks"], op["rank"]) for op in record("op")} == {(4, 2)}
    assert report()["step_ms"]["mean"] > 0.8 * 1.5 * 2**20 * 8 / 200e3


def test_compute_beside_a_kernel_is_not_exposed():
    """A host function on the compute stream stands in for a backward pass."""
    if not torch_has_cuda():
        raise SkipError("this PyTorch is not built for CUDA")
    job = script("""
        import ctypes
        dist.init_process_group("nccl", device_id=torch.device("cuda", 0))
        gradient, process = torch.zeros(2**18).to("cuda"), ctypes.CDLL(None)
        optimizer = idle_optimizer()
        for _ in range(9):
            hidden = dist.all_reduce(gradient, async_op=True)
            process.cudaLaunchHostFunc(None, process.usleep, ctypes.c_void_p(200_000))
            exposed = dist.all_reduce(gradient, async_op=True)
            hidden.wait()
            exposed.wait()
            dist.all_reduce(gradient)
            optimizer.step()
        torch.cuda.synchronize()

        # The optimiser's stream may join a capture by waiting for it.
        side, origin = torch.cuda.Stream(), torch.cuda.Stream()
        with torch.cuda.stream(side):
            optimizer.step()
        handle = ctypes.c_void_p(origin.cuda_stream)
        process.cudaStreamBeginCapture(handle, 0)
        side.wait_stream(origin)
        time.sleep(0.1)
        origin.wait_stream(side)
        assert not process.cudaStreamEndCapture(handle, ctypes.byref(ctypes.c_void_p()))
    """)
    run([WITH_GPU, *job], "--rate", "200mbit")
    split, each = report()["split_ms"], 1.5 * 2**20 * 8 / 200e3
    assert split["overlapped"] > 0.9 * each and split["exposed"] > 1.9 * each
    assert report()["modelled_step_ms"] > 200 + 1.9 * each


if __name__ == "__main__":
    main()
