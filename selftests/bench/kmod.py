# SPDX-License-Identifier: MIT
"""The module's figures, each beside its baseline, in a guest's virtual time."""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import mean

import cases
import kmod_nccl
import netem
from common import (
    BUILD,
    HERE,
    BenchError,
    Cluster,
    parse_loops,
    print_table,
    progress,
    run_benchmark,
    workload,
)

TRAINEMU = str(BUILD / "bin" / "trainemu")
GOODPUT = 1448 / 1514
NCCL_STEPS = 6
NCCL_LINKS = ["200mbit-1ms", "100mbit-5ms"]
NCCL_CASES = [
    "all_reduce-ring-simple-looped-2MiB-rank1",
    "all_gather-ring-simple-looped-2MiB-rank1",
    "all_reduce-tree-simple-apart-1MiB-rank0",
    "all_reduce-tree-simple-apart-1MiB-rank1",
    "all_reduce-tree-simple-apart-1MiB-rank2",
    "reduce_scatter-pat-simple-apart-2MiB-rank2",
    "broadcast-any-any-apart-1MiB-rank0",
    "broadcast-any-any-apart-1MiB-rank2",
    "sendrecv-any-any-looped-2MiB-rank1",
    "all_to_all-any-any-apart-2MiB-rank1",
]
LOSS_STEPS = 20
IMPAIRMENTS = ["link.jitter=1ms", "link.loss=0.01%", "link.loss=0.1%", "link.loss=1%"]
EMULATIONS = {
    "packet": ["--engine", "kernel"],
    "message": ["--engine", "kernel", "--set", "link.mode=message"],
    "user": ["--engine", "user"],
}


@dataclass(frozen=True)
class Row:
    cells: list[str]
    met: bool | None = None


def measure(program: str) -> dict[str, dict[str, dict[str, float]]]:
    """Return what a program reported as FIGURE/CASE/SUBJECT=VALUE."""
    path = BUILD / "selftests" / "bench" / program
    figures: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for line in subprocess.check_output([path], text=True).splitlines():
        name, value = line.split("=")
        figure, case, subject = name.split("/")
        figures[figure][case][subject] = float(value)
    return figures


def nic_rows(_args: argparse.Namespace) -> Iterator[Row]:
    figures = measure("nic")
    yield Row(["the NIC", "trainemu", "veth, netem", "target"])
    ceiling = figures["ceiling"]["0"]
    yield Row(["ceiling, gbit", *(f"{ceiling[name] / 1e9:.2f}" for name in ("1", "netem")), ""])
    for rate, found in figures["rate"].items():
        own, other = (found[name] / (int(rate) * GOODPUT) - 1 for name in ("1", "netem"))
        name = f"error of the rate at {int(rate) / 1e9:g}gbit"
        yield Row([name, f"{own:+.4%}", f"{other:+.4%}", "0.1%"], abs(own) <= 0.001)
    for delay, found in figures["delay"].items():
        own, other = ((found[name] - int(delay)) / 1e3 for name in ("1", "netem"))
        name = f"error of a delay of {int(delay) / 1e3:g}us, us"
        yield Row([name, f"{own:+.2f}", f"{other:+.2f}", "2"], abs(own) <= 2)
    for latency, found in figures["cost"].items():
        for peers in ("1", "16384"):
            name = f"instructions a byte at 1gbit, {int(latency) / 1e3:g}us, peers: {peers}"
            own, other = found[peers], found["netem"]
            yield Row([name, f"{own:.4f}", f"{other:.4f}", "netem's"], own <= other)


def engine_rows(_args: argparse.Namespace) -> Iterator[Row]:
    figures = measure("engines")
    yield Row(["the engines", "kernel", "user", "ratio", "target"])
    cases: list[tuple[str, dict[str, float], float | None]] = [
        (f"instructions a byte, {work}", found, 1) for work, found in figures["bulk"].items()
    ]
    cases.append(("turn-around, ns", figures["turn"]["around"], 0.6))
    cases.append(("with the real rank's send and receive, ns", figures["turn"]["trip"], None))
    for name, found, target in cases:
        ratio = found["kernel"] / found["user"]
        cells = [name, f"{found['kernel']:.5g}", f"{found['user']:.5g}", f"{ratio:.3f}"]
        yield Row([*cells, str(target or "")], ratio <= target if target else None)


def emulate(args: argparse.Namespace, options: list[str], changes: list[str]) -> list[float]:
    command = [TRAINEMU, "run", "--world", str(args.world), "--rate", f"{args.mbit}mbit", *options]
    with tempfile.TemporaryDirectory() as out:
        command += ["--set", "link.framing=tc", "--watchdog", "1h", "--out", out, "--"]
        command += workload("mixed", TRAINEMU, *changes)
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchError(f"the emulation failed:\n{done.stderr}")
    return [loop.step_ms for loop in parse_loops(done.stdout, 0)]


def job_rows(args: argparse.Namespace, bucket: bool) -> Iterator[Row]:
    clusters = [Cluster(args.world, args.mbit, latency) for latency in args.latencies]
    changes = [f"latency {each.latency_us}us burst {netem.BUCKET * bucket}b" for each in clusters]
    times = {}
    for name, options in EMULATIONS.items():
        times[name] = emulate(args, options, changes)
        progress(f"{name}: {' '.join(f'{time:.1f}' for time in times[name])}")
    sys.path.insert(0, str(HERE / "workloads"))
    mixed = importlib.import_module("mixed")
    importlib.import_module("torch._dynamo")
    real = [loop for cluster in clusters for loop in netem.run(cluster, bucket, mixed.run_loops)]
    names = [
        f"{cluster.latency_us / 1e3:g}ms, {loop}" for cluster in clusters for loop in mixed.LOOPS
    ]

    title = f"{args.world} ranks at {args.mbit}mbit, {'tbf and netem' if bucket else 'netem'}"
    yield Row([title, "real ms", "range", "packet", "message", "message/user", "target"])
    for name, loop, packet, message, user in zip(names, real, *times.values(), strict=True):
        truth, spread = loop.step_ms, max(loop.steps_ms) - min(loop.steps_ms)
        errors = [packet / truth - 1, message / truth - 1, message / user - 1]
        cells = [name, f"{truth:.1f}", f"{spread / truth:.1%}"]
        cells += [*(f"{error:+.2%}" for error in errors), "2%, -, 1%"]
        yield Row(cells, abs(errors[0]) <= 0.02 and abs(errors[2]) <= 0.01)


def nccl_rows(args: argparse.Namespace) -> Iterator[Row]:
    names = [f"nccl-n{args.world}-{link}-{case}" for link in args.links for case in args.cases]
    real = kmod_nccl.run_real([cases.parse(name, NCCL_STEPS) for name in names])
    modes = [kmod_nccl.emulate(real, EMULATIONS[mode]) for mode in ("packet", "message")]

    yield Row(["NCCL", "real ms", "range", "packet", "message", "target"])
    for case, loop in real.items():
        truth, spread = loop.step_ms, max(loop.steps_ms) - min(loop.steps_ms)
        errors = [mode[case].step_ms / truth - 1 for mode in modes]
        cells = [case.name, f"{truth:.1f}", f"{spread / truth:.1%}"]
        cells += [*(f"{error:+.2%}" for error in errors), "2%"]
        yield Row(cells, max(map(abs, errors)) <= 0.02)


def loss_rows(args: argparse.Namespace) -> Iterator[Row]:
    """Real TCP on the real rank's link, against the mean effect that message mode takes."""
    case = cases.parse(f"nccl-n{args.world}-{args.links[0]}-{NCCL_CASES[0]}", LOSS_STEPS)
    yield Row([case.name, "packet, mean ms", "message", "difference"])
    for setting in IMPAIRMENTS:
        packet, message = (
            mean(
                kmod_nccl.emulate_rank([case], [*EMULATIONS[mode], "--set", setting])[case].steps_ms
            )
            for mode in ("packet", "message")
        )
        yield Row([setting, f"{packet:.1f}", f"{message:.1f}", f"{message / packet - 1:+.1%}"])


PARTS: dict[str, Callable[[argparse.Namespace], Iterator[Row]]] = {
    "nic": nic_rows,
    "engines": engine_rows,
    "netem": partial(job_rows, bucket=False),
    "tbf": partial(job_rows, bucket=True),
    "nccl": nccl_rows,
    "loss": loss_rows,
}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--world", type=int, default=4)
    parser.add_argument("--mbit", type=int, default=100)
    parser.add_argument("--latencies", nargs="+", type=int, default=[1000, 10000], metavar="US")
    parser.add_argument("--links", nargs="+", default=NCCL_LINKS, help="NCCL's: %(default)s")
    parser.add_argument("--cases", nargs="+", default=NCCL_CASES, help=f"as in {NCCL_CASES[0]}")
    args = parser.parse_args()

    print(f"Linux {os.uname().release}, one instruction a nanosecond")
    verdicts = {None: "", True: "ok", False: "MISS"}
    rows: list[Row] = []
    for part in args.parts:
        table = list(PARTS[part](args))
        print_table([[*row.cells, verdicts[row.met]] for row in table])
        rows += table
    return all(row.met is not False for row in rows)


if __name__ == "__main__":
    run_benchmark(main)
