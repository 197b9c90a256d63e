# SPDX-License-Identifier: MIT
"""What is checked on a GPU. Each check returns a few words on what it found, or raises."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from runner import CheckError, Runner

GIB = 1 << 30
FAST = ("--rate", "25gbit", "--latency", "5us")
MIN_STEADY_STEPS = 5

# NCCL's own choice, and then each algorithm and protocol that it could have made over sockets.
TUNINGS: tuple[dict[str, str], ...] = (
    {},
    {"NCCL_ALGO": "Ring", "NCCL_PROTO": "Simple"},
    {"NCCL_ALGO": "Ring", "NCCL_PROTO": "LL"},
    {"NCCL_ALGO": "Ring;allreduce:Tree", "NCCL_PROTO": "LL"},
    {"NCCL_ALGO": "Ring;allreduce:Tree;allgather:PAT;reducescatter:PAT", "NCCL_PROTO": "Simple"},
)

CEILING_WORLD = 8
CEILING_TOLERANCE = 0.03
CEILING_MBIT = {
    "nccl": (400_000, 200_000, 100_000, 50_000, 25_000, 10_000),
    "gloo": (10_000, 2_500, 1_000, 250),
}
# The link's time for the buffer, which is long beside that of a launch.
CEILING_BUFFER_S = 0.04


def values(runner: Runner, job: str, *arguments: str) -> str:
    return runner.run([job, *arguments], 5, "--rank", "2", *FAST).result


def full_memory(runner: Runner) -> str:
    """More than 2^31 elements, which would take the stand-in GPU a minute."""
    return values(runner, "full", str((2 * GIB if runner.device == "cuda" else GIB // 8) + 999))


def message_sizes(runner: Runner) -> str:
    """The daemon expects of each message the size that the tests hold the stand-in GPU to."""
    messages = 0
    for tuning in TUNINGS:
        report = runner.run(["sizes"], 8, "--rank", "2", *FAST, env=tuning).report
        messages += report["nccl"]["messages"]
    return f"{messages:,} messages of NCCL {report['nccl']['version']} as predicted"


def training(runner: Runner, world: int, *job: str) -> str:
    run = runner.run(job, world, *FAST)
    if run.report["steps"]["steady"] < MIN_STEADY_STEPS or not run.report["bytes"]["sent_per_step"]:
        raise CheckError("the report has too few steady steps, or no traffic in them")
    trust = "trusted" if run.report["trusted"] else "not trusted"
    step, split = run.report["step_ms"]["median"], run.report["split_ms"]
    parts = f"{split['exposed']:.1f} exposed and {split['overlapped']:.1f} overlapped"
    return f"{run.result}; step {step:.1f} ms, {parts}, {trust}"


def error_at(runner: Runner, mbit: int) -> float:
    size = min(round(mbit * 1e6 / 8 * CEILING_BUFFER_S) >> 20 << 20, GIB)
    link = ("--rate", f"{mbit}mbit", "--latency", "5us")
    model = runner.trainemu(
        *("collective", "--world", str(CEILING_WORLD), *link, "--library", runner.library),
        *("--op", "all_reduce", "--size", f"{size >> 20}MiB", "--json"),
    )
    measured = runner.run(["all_reduce", str(size)], CEILING_WORLD, *link).result
    return float(measured) / float(json.loads(model)["time_s"]) - 1


def ceiling(runner: Runner) -> str:
    for mbit in CEILING_MBIT[runner.library]:
        error = error_at(runner, mbit)
        words = f"{mbit / 1000:g} Gbit/s {error:+.1%}"
        if abs(error) <= CEILING_TOLERANCE:
            return ", ".join([f"holds {words}", *(f"not {miss}" for miss in runner.notes[-1:])])
        runner.notes.append(words)
    raise CheckError(f"no rate holds: {', '.join(runner.notes)}")


@dataclass(frozen=True)
class Check:
    name: str
    limit_s: int
    run: Callable[[Runner], str]
    rehearsals: tuple[str, ...]


# Where a check can be rehearsed: Gloo lacks NCCL's calls, and the stand-in PyTorch's kernels.
CPU, RIG = ("cpu",), ("rig",)

CHECKS = (
    Check("calls", 25, partial(values, job="calls"), RIG),
    Check("arithmetic", 30, partial(values, job="arithmetic"), RIG),
    Check("full-memory", 20, full_memory, RIG),
    Check("message-sizes", 50, message_sizes, RIG),
    Check("torch-values", 25, partial(values, job="operations"), CPU + RIG),
    Check("ddp-8", 25, lambda runner: training(runner, 8, "parallel", "ddp"), CPU),
    Check("ddp-1024", 30, lambda runner: training(runner, 1024, "parallel", "ddp"), CPU),
    Check("fsdp-8", 25, lambda runner: training(runner, 8, "parallel", "fsdp"), CPU),
    Check("fsdp-1024", 35, lambda runner: training(runner, 1024, "parallel", "fsdp"), CPU),
    Check("nanogpt", 25, lambda runner: training(runner, 8, "language"), CPU),
    Check("torchvision", 30, lambda runner: training(runner, 8, "vision"), CPU),
    Check("graph", 25, partial(values, job="graph"), CPU),
    Check("ceiling", 70, ceiling, CPU),
)
