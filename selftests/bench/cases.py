# SPDX-License-Identifier: MIT
"""The cases of the accuracy benchmark. A case's name says all that there is to know about it."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import what_if
from common import KIB, MIB, BenchError, Cluster
from layouts import Layout

NAMES_HELP = """\
A name that is not in the list makes a case of its own. CLUSTER is the ranks, the rate and the
latency, as in n4-100mbit-2ms or n6-1gbit-500us.

  ddp-CLUSTER-MIX                    MIX is compute-bound, balanced or network-bound
  ddp-CLUSTER-SIZE-TIME              a layer's gradient and its forward pass, as in 1MiB-20ms
  collective-CLUSTER-OPERATION-SIZE  all_reduce, all_gather, all_to_all, broadcast or gather
  training-CLUSTER                   DDP that really computes
  hybrid-CLUSTER-LAYOUT-rankR[toS]   LAYOUT is those of ppN, dpN (FSDP2) and tpN that are above 1,
                                     and after ppN a schedule: gpipe, 1f1b or interleaved
  whatif-CLUSTER-NAME-SIZE-TIME      DDP as above; NAME is delay, slowdown, slow_link, packed,
                                     scattered, pipe_sgd, hook or compression
  nccl-CLUSTER-OPERATION-ALGORITHM-PROTOCOL-PACE-SIZE-rankR
                                     all_reduce, all_gather, reduce_scatter, broadcast, reduce,
                                     all_to_all, sendrecv (round a ring) or send (0 to 1); ring,
                                     tree, pat or any; simple, ll or any; apart (a barrier ends
                                     each step) or looped"""

# The error that a case of each workload may have. Real compute drifts by more than that on most
# machines, so it has a confidence interval instead.
TARGETS = {
    "ddp_waits": 0.01,
    "collectives": 0.02,
    "ddp_compute": None,
    "nccl": 0.02,
    "hybrid_waits": 0.01,
}
# With several kinds of parallelism at once, or several real ranks.
MIXED_TARGET = 0.02
MEMORY_TARGET = 0.01
MEAN_DDP_TARGET = 0.005

# Links slow down as ranks are added, so that the real ones need under one core together. Steps
# are long, since a virtual machine's wake-ups drift by milliseconds per step.
DDP_RATES = {2: "50mbit", 4: "50mbit", 8: "25mbit", 16: "10mbit"}
DDP_LATENCIES = ["0ms", "5ms"]

# A layer's gradient in bytes, and its forward pass in milliseconds when the link is 100mbit.
DDP_MIXES = {
    "compute-bound": (128 * KIB, 15),
    "balanced": (256 * KIB, 10),
    "network-bound": (512 * KIB, 3),
}

COLLECTIVE_SIZES = {
    "n4-200mbit-0ms": "4MiB",
    "n4-100mbit-5ms": "1MiB",
    "n8-50mbit-0ms": "2MiB",
    "n8-25mbit-5ms": "1MiB",
    "n16-20mbit-0ms": "1MiB",
}
# A broadcast takes several times as long as the others.
COLLECTIVE_STEPS = {"all_reduce": 7, "all_gather": 9, "all_to_all": 9, "broadcast": 3, "gather": 9}
COMPUTE_STEPS = 15

# The ranks whose parts differ. In the first tree, 0 is the root, the middle one its child and 1 a
# leaf. A broadcast goes from 0 to the last, and a reduction from 1 to 0. Without a barrier, a rank
# that only sends would time the filling of its buffers.
NCCL_RANKS = {
    "all_reduce-ring-simple-looped": ["second"],
    "all_reduce-ring-ll-looped": ["last"],
    "all_gather-ring-simple-looped": ["second"],
    "reduce_scatter-ring-simple-looped": ["last"],
    "all_reduce-tree-simple-apart": ["first", "second", "middle"],
    "all_reduce-tree-simple-looped": ["first", "second", "middle"],
    "all_gather-pat-simple-apart": ["first"],
    "all_gather-pat-simple-looped": ["last"],
    "reduce_scatter-pat-simple-apart": ["middle"],
    "reduce_scatter-pat-simple-looped": ["last"],
    "broadcast-any-any-apart": ["first", "middle", "last"],
    "reduce-any-any-apart": ["first", "second", "middle"],
    "send-any-any-apart": ["first", "second"],
    "sendrecv-any-any-looped": ["last"],
    "all_to_all-any-any-apart": ["middle"],
    "all_to_all-any-any-looped": ["last"],
}
# 1 MiB is a message or two on each connection. The larger size fills the pipelines, and takes each
# operation in its first form only.
NCCL_SMALL = "1MiB"
NCCL_SIZES = {
    **{f"n{world}-50mbit-0ms": NCCL_SMALL for world in (2, 4, 8)},
    **{f"n{world}-50mbit-5ms": NCCL_SMALL for world in (4, 8)},
    **{f"n{world}-200mbit-0ms": "8MiB" for world in (2, 4, 8)},
}

HYBRID_RANKS = {
    "n4-50mbit-0ms-dp4": ["0"],
    "n8-25mbit-5ms-dp8": ["3", "2to3"],
    "n16-10mbit-0ms-dp16": ["5"],
    "n4-50mbit-0ms-tp4": ["1"],
    "n8-25mbit-5ms-tp8": ["7"],
    **{
        f"n4-50mbit-0ms-pp4-{name}": ["0", "1", "2", "3"]
        for name in ("gpipe", "1f1b", "interleaved")
    },
    "n8-50mbit-5ms-pp8-1f1b": ["0", "4", "7"],
    "n8-25mbit-0ms-pp2-1f1b-dp2-tp2": ["0", "7", "4to5"],
}
HYBRID_STEPS = 7

# Each has a step that its compute bounds, and one that its network does.
WHAT_IFS = {
    "n4-50mbit-0ms": ["128KiB-40ms", "512KiB-10ms"],
    "n8-25mbit-0ms": ["256KiB-30ms"],
}
COMPRESSED = {
    "n4-10mbit-0ms": ["256KiB-50ms", "1MiB-10ms"],
    "n8-10mbit-5ms": ["1MiB-30ms"],
}

BYTES = {"b": 1, "kib": KIB, "mib": MIB}
MBIT = {"mbit": 1, "gbit": 1000}
MICROSECONDS = {"us": 1, "ms": 1000}


@dataclass(frozen=True)
class Case:
    """One timed loop. Cases that share a workload and a cluster run in the same processes."""

    name: str
    workload: str
    cluster: Cluster
    argument: str
    rank: int = 0
    real_ranks: int = 1
    layout: Layout | None = None
    question: what_if.WhatIf | None = None

    @property
    def target(self) -> float | None:
        if self.question:
            return what_if.TARGETS[self.question.name]
        if self.layout and (self.real_ranks > 1 or self.cluster.world not in self.layout.shape):
            return MIXED_TARGET
        return TARGETS[self.workload]


def _nccl_names(cluster: str, size: str) -> Iterator[str]:
    world = int(cluster[1:].split("-", 1)[0])
    places = {"first": 0, "second": 1, "middle": world // 2, "last": world - 1}
    for _, forms in itertools.groupby(NCCL_RANKS, lambda form: form.split("-")[:2]):
        for form in itertools.islice(forms, None if size == NCCL_SMALL else 1):
            for rank in sorted({places[place] for place in NCCL_RANKS[form]}):
                yield f"nccl-{cluster}-{form}-{size}-rank{rank}"


def standard_names() -> Iterator[str]:
    for world, rate in DDP_RATES.items():
        for latency in DDP_LATENCIES:
            for mix in DDP_MIXES:
                yield f"ddp-n{world}-{rate}-{latency}-{mix}"
    for cluster, size in COLLECTIVE_SIZES.items():
        for operation in COLLECTIVE_STEPS:
            yield f"collective-{cluster}-{operation}-{size}"
    yield "training-n2-400mbit-0ms"
    for cluster, size in NCCL_SIZES.items():
        yield from _nccl_names(cluster, size)
    for layout, ranks in HYBRID_RANKS.items():
        yield from (f"hybrid-{layout}-rank{rank}" for rank in ranks)
    for name in (name for name in what_if.TARGETS if name != "hook"):
        for cluster, layers in (COMPRESSED if name == "compression" else WHAT_IFS).items():
            yield from (f"whatif-{cluster}-{name}-{layer}" for layer in layers)


def _quantity(text: str, units: dict[str, int]) -> int:
    match = re.fullmatch(r"(\d+)([a-z]+)", text.lower())
    if not match or match[2] not in units:
        raise BenchError(f'"{text}" is not a whole number of {" or ".join(units)}')
    return int(match[1]) * units[match[2]]


def _ddp_layer(words: list[str], cluster: Cluster) -> str:
    if mix := DDP_MIXES.get("-".join(words)):
        return f"{mix[0]}:{mix[1] * 100 / cluster.mbit}"
    return f"{_quantity(words[0], BYTES)}:{_quantity(words[-1], MICROSECONDS) / 1e3}"


def _ddp_steps(cluster: Cluster) -> int:
    """Steps are longer in larger worlds, so there are fewer."""
    return 12 if cluster.world <= 4 else 7 if cluster.world <= 8 else 5


def _nccl_loop(words: list[str], size: int, steps: int | None) -> str:
    """Without barriers, ranks that are not in a ring take many steps to find their stride.

    Large messages also fill the switch's queue there, and TCP's windows take longer to outgrow it.
    """
    warm_up = 2
    if words[1] in ("tree", "pat"):
        warm_up = 30 if size > 2 * MIB else 10 if words[3] == "looped" else 2
    return ":".join([*words, f"{size}:{warm_up}:{steps or (7 if size <= MIB else 4)}"])


def parse(name: str, steps: int | None) -> Case:
    unknown = BenchError(f'there is no case "{name}"; see --list and --help')
    parts = re.fullmatch(r"(\w+)-n(\d+)-(\w+)-(\w+)((?:-\w+)*)", name)
    if not parts:
        raise unknown
    cluster = Cluster(int(parts[2]), _quantity(parts[3], MBIT), _quantity(parts[4], MICROSECONDS))

    match [parts[1], *parts[5].split("-")[1:]]:
        case ["ddp", *layer] if len(layer) == 2 or "-".join(layer) in DDP_MIXES:
            argument = f"{_ddp_layer(layer, cluster)}:{steps or _ddp_steps(cluster)}"
            return Case(name, "ddp_waits", cluster, argument)
        case ["collective", operation, size] if operation in COLLECTIVE_STEPS:
            steps = steps or COLLECTIVE_STEPS[operation]
            argument = f"{operation}:{_quantity(size, BYTES)}:{steps}"
            return Case(name, "collectives", cluster, argument)
        case ["whatif", kind, *layer] if kind in what_if.TARGETS and len(layer) == 2:
            loop = f"{_ddp_layer(layer, cluster)}:{steps or _ddp_steps(cluster)}"
            question = what_if.WhatIf(kind, loop)
            network, argument = question.network(cluster), question.argument(real=True)
            return Case(name, "what_ifs", network, argument, question=question)
        case ["training"]:
            return Case(name, "ddp_compute", cluster, str(steps or COMPUTE_STEPS))
        case ["hybrid", *words, place] if ranks := re.fullmatch(r"rank(\d+)(?:to(\d+))?", place):
            layout = Layout.parse(words, cluster.world)
            first, last = int(ranks[1]), int(ranks[2] or ranks[1])
            if first <= last < cluster.world:
                argument = layout.argument(steps or HYBRID_STEPS)
                return Case(
                    name, "hybrid_waits", cluster, argument, first, last - first + 1, layout
                )
        case ["nccl", *words, size, place] if len(words) == 4 and re.fullmatch(r"rank\d+", place):
            if (rank := int(place.removeprefix("rank"))) < cluster.world:
                argument = _nccl_loop(words, _quantity(size, BYTES), steps)
                return Case(name, "nccl", cluster, argument, rank)
    raise unknown


def select(patterns: list[str], steps: int | None) -> list[Case]:
    """A pattern is words that standard names have, or failing that the name of a new case."""
    names = [] if patterns else list(standard_names())
    for pattern in patterns:
        words = pattern.split(",")
        found = [name for name in standard_names() if all(f"-{w}-" in f"-{name}-" for w in words)]
        names += found or [pattern]
    return [parse(name, steps) for name in dict.fromkeys(names)]
