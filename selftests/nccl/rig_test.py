# SPDX-License-Identifier: MIT
"""The stand-in GPU itself, among real ranks that each have their own data."""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import rig
from rig import LIBRARIES, NEWEST, OLDEST, harness

TYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 32, 64)]
TYPES += ["float16", "float32", "float64", "bfloat16", "e4m3", "e5m2"]
OPERATORS = ["sum", "prod", "max", "min", "avg", "premul", "premul_device"]
REDUCTIONS = [f"all_reduce:3000,type={name},op={op}" for name in TYPES for op in OPERATORS]
RING_COLLECTIVES = ["all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce"]


def run(world, *arguments, library=NEWEST, check=True, **env):
    """Returns the finished ranks. The program checks its own values."""
    Path("id").unlink(missing_ok=True)
    command = (rig.COLLECTIVES, "--id", "id", "--distinct", *arguments)
    # Clearing LL128's buffers, which sockets do not use, would be much of a run's time.
    env = {"RIG_TRACE": "1", "NCCL_LL128_BUFFSIZE": "614400"} | env
    return rig.real_ranks(world, *command, library=library, env=env, check=check)


def played(rank):
    """The collectives, with algorithm and protocol, that a rank's kernels ran."""
    return set(re.findall(r"channel \d+: (\w+ (?:Ring|Tree|PAT) \w+),", rank.stderr))


def cases(rank):
    return {line["case"]: line for line in rig.lines(rank.stdout) if "case" in line}


def test_every_collective_type_and_operator_on_the_oldest_and_newest_release():
    work = [f"{name}:{size},root=1" for name in RING_COLLECTIVES for size in (12, 5000004)]
    work += [f"{name}:300004,inplace" for name in (*RING_COLLECTIVES, "gather", "scatter")]
    work += ["all_reduce:26MiB", "all_to_all:100KiB", "gather:999,type=int8", "scatter:2MiB,root=2"]
    work += ["sendrecv:0", "sendrecv:3000004", "sendrecv:1000,shift=2", "sendrecv:1000,shift=0"]
    work += ["all_reduce:20KiB,group=70", "all_reduce:1MiB+broadcast:4KiB+sendrecv:200KiB"]
    work += [
        "all_reduce:4KiB,queued,repeats=100",
        "all_gather:1MiB+all_to_all:9KiB,graph,repeats=3",
    ]
    work += ["all_reduce:40,graph,queued,repeats=5", *REDUCTIONS]
    for library, series in ((OLDEST, 228), (NEWEST, 232)):
        first = run(3, *work, library=library)[0]
        assert list(cases(first)) == ["init", *work]
        assert cases(first)["init"]["nccl"] // 100 == series
        assert {"all_reduce Ring Simple", "broadcast Ring LL"} <= played(first)


def test_tree_and_ring_in_each_protocol():
    work = [f"{name}:{size}" for name in RING_COLLECTIVES for size in (16, 2500004)]
    work += ["all_reduce:1001,type=int8"]
    for world, protocol, library in (
        (4, "LL", NEWEST),
        (4, "Simple", OLDEST),
        (2, "LL128", NEWEST),
    ):
        choice = {"NCCL_ALGO": "Ring;allreduce:Tree", "NCCL_PROTO": protocol}
        assert played(run(world, *work, library=library, **choice)[0]) == {
            f"{name} {'Tree' if name == 'all_reduce' else 'Ring'} {protocol}"
            for name in RING_COLLECTIVES
        }


def test_pat_with_holes_packed_blocks_and_several_chunks():
    names = ("all_gather", "reduce_scatter")
    work = [f"{name}:{size}" for name in names for size in (100, "100KiB", "9MiB", "1MiB,inplace")]
    for world, library in ((3, OLDEST), (6, NEWEST)):
        first = run(world, *work, library=library, NCCL_ALGO="PAT", NCCL_MAX_NCHANNELS="1")[0]
        assert played(first) == {f"{name} PAT Simple" for name in names}


def test_one_rank():
    # NCCL refuses to scale 8-bit floats there.
    work = [case for case in REDUCTIONS if "e4m3" not in case and "e5m2" not in case]
    assert list(cases(run(1, *work)[0])) == ["init", *work]


def test_communicators():
    work = ["split,stride=2,reverse", "all_gather:1000", "destroy", "all_reduce:1000"]
    work += ["shrink,peer=1", "reduce_scatter:1000", "finalize"]
    for library, flags in ((OLDEST, ["--nonblocking"]), (NEWEST, ["--scalable", "2"])):
        last = cases(run(3, *flags, *work, library=library)[2])
        assert (last["all_gather:1000"]["rank"], last["all_gather:1000"]["ranks"]) == (0, 2)
        assert (last["reduce_scatter:1000"]["rank"], last["all_reduce:1000"]["ranks"]) == (1, 3)


def test_eager_connections_and_abort_of_a_waiting_kernel():
    case = "abort:4,only=0,late=100"
    first = run(2, "all_reduce:4", case, RIG_VMM="0", NCCL_DEBUG="INFO")[0]
    assert first.stdout.index("Connected all trees") < first.stdout.index('"case": "init"')
    found = cases(first)
    assert 0 < found[case]["sent"]["messages"] < found["all_reduce:4"]["sent"]["messages"]


def test_tally_counts_wire_bytes_by_step():
    ring = {"NCCL_ALGO": "Ring", "NCCL_PROTO": "LL", "NCCL_MAX_NCHANNELS": "1"}
    first = run(2, "all_reduce:64", "broadcast:12", RIG_TALLY="tally", **ring)[0]
    each_way = {"messages": 2, "bytes": 128, "weighted": 64 * 1 + 64 * 2}
    assert cases(first)["all_reduce:64"]["awaited"] == each_way
    assert cases(first)["broadcast:12"]["sent"] == {"messages": 1, "bytes": 32, "weighted": 32 * 3}
    totals = [json.loads(line) for line in Path("tally").read_text().splitlines()]
    assert {"awaited": each_way, "sent": {"messages": 3, "bytes": 160, "weighted": 288}} in totals


def test_hollow_kernels_send_as_much_but_wrong_values():
    hollow = {"RIG_HOLLOW": "1", "NCCL_ALGO": "Ring"}
    found = cases(run(2, "--no-check", "all_reduce:8MiB", "all_reduce:64", **hollow)[0])
    assert found["all_reduce:8MiB"]["awaited"]["bytes"] == 8 << 20
    assert found["all_reduce:64"]["awaited"]["bytes"] == 2 * 64
    (alone,) = run(1, "sendrecv:64", check=False, **hollow)
    assert "element 0 of output block 0 is wrong" in alone.stderr


def test_profiler_sees_when_kernels_start_and_end():
    plugin = {"NCCL_PROFILER_PLUGIN": str(rig.PROGRAMS / "kernel_events.so")}
    work = ("all_reduce:4,repeats=70", "sendrecv:4", "all_reduce:4,graph,repeats=2,stall=50")
    for library in LIBRARIES:
        first = run(2, *work, library=library, RIG_CROWDED="0", **plugin)[0]
        events = [line for line in rig.lines(first.stdout) if "channel" in line]
        assert len(events) >= 73
        assert all(event["start"] < event["end"] for event in events)
        assert events[-1]["start"] - events[-2]["end"] >= 50e6
        assert all(abs(event["start"] - event["seen"]) > 3600e9 for event in events)


def test_cuda_rules():
    rig.real_ranks(1, rig.PROGRAMS / "cuda_rules", env={"RIG_MEMORY": "64MiB"})


def test_refusals_say_why():
    def refusal(*command, **options):
        (done,) = rig.real_ranks(1, *command, check=False, **options)
        assert done.returncode
        return done.stderr

    assert "cudaMemset2D has no stand-in" in refusal(rig.PROGRAMS / "cuda_rules", "unplayed")
    assert "RIG_MEMORY=lots: expected" in refusal("true", env={"RIG_MEMORY": "lots"})
    assert "no libnccl.so.2 in" in refusal("true", library="nowhere")
    borrowed = {"library": NEWEST, "env": {"RIG_LAYOUT": str(OLDEST / "libnccl.so.2")}}
    assert "RIG_LAYOUT is not NCCL version 2.32.x" in refusal(rig.COLLECTIVES, **borrowed)


def test_with_gpu_keeps_what_is_preloaded_and_becomes_the_program():
    script = "echo $$ $LD_PRELOAD"
    command = ["env", "LD_PRELOAD=libm.so.6", rig.WITH_GPU, "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.communicate()[0].startswith(f"{process.pid} libm.so.6:")


def test_pytorch():
    if not rig.torch_has_cuda():
        raise harness.SkipError("this PyTorch is not built for CUDA")
    with socket.create_server(("127.0.0.1", 0)) as free:
        env = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    job = (sys.executable, rig.JOBS / "torch_nccl.py", "--device-id")
    for rank in rig.real_ranks(2, *job, env=env):
        assert rig.lines(rank.stdout)[-1] == {"passed": "graph"}


if __name__ == "__main__":
    harness.main()
