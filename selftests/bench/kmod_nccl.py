# SPDX-License-Identifier: MIT
"""NCCL over the virtual NIC, whose link changes under a living communicator, against real ranks."""

import contextlib
import itertools
import shlex

import emulated
import nccl
import real
from cases import Case
from common import BUILD, BenchError, Cluster, Loop, progress
from namespace import Namespace, batch
from network import keep_windows_while_idle


def _arguments(cases: list[Case]) -> list[str]:
    return list(dict.fromkeys(case.argument for case in cases))


def run_real(cases: list[Case]) -> dict[Case, Loop]:
    loops = {}
    for cluster in dict.fromkeys(case.cluster for case in cases):
        own = [case for case in cases if case.cluster == cluster]
        run = real.run(cluster, nccl.on_gpu(nccl.LOOPS, "--nap", *_arguments(own)), netem=True)
        for case in own:
            loops[case] = run.loops[case.rank][_arguments(own).index(case.argument)]
            progress(f"{case.name}: real {loops[case]}")
    return loops


def _link(cluster: Cluster) -> list[str]:
    words = f"rate {cluster.mbit}mbit latency {cluster.latency_us}us burst {cluster.burst}b"
    return words.split()


def _communicator(case: Case) -> list[str]:
    return case.argument.split(":")[1:3]


def emulate_rank(cases: list[Case], options: list[str]) -> dict[Case, Loop]:
    """Each communicator goes through all the links."""
    cases = sorted(cases, key=_communicator)
    job = nccl.on_gpu(nccl.LOOPS, "--nap")
    for cluster, members in itertools.groupby(cases, lambda case: case.cluster):
        job.append("!" + shlex.join([str(BUILD / "bin/trainemu"), "link", "set", *_link(cluster)]))
        job += [case.argument for case in members]
    options = [*nccl.options(cases[0].cluster), "--watchdog", "1h", *options]
    with contextlib.closing(Namespace()) as host, host.entered():
        batch("ip", "link set lo up")
        # In packet mode the windows are this host's, so it is set up as a real rank's.
        keep_windows_while_idle()
        run = emulated.run(options, job, rank=cases[0].rank)
    return dict(zip(cases, run.loops, strict=True))


def emulate(real_loops: dict[Case, Loop], options: list[str]) -> dict[Case, Loop]:
    loops: dict[Case, Loop] = {}
    for rank in sorted({case.rank for case in real_loops}):
        loops |= emulate_rank([case for case in real_loops if case.rank == rank], options)
    for case, loop in loops.items():
        if loop.messages != real_loops[case].messages:
            raise BenchError(f"{case.name}: NCCL chose otherwise among real ranks")
        progress(f"{case.name}: emulated {loop}")
    return loops
