# SPDX-License-Identifier: MIT
"""Compare trainemu with real ranks on real shaped links, by the workload's own clock."""

import argparse
import functools
import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cases
import emulated
import layouts
import namespace
import nccl
import real
from common import BenchError, progress, run_benchmark, workload
from reference import Measurement, Reference
from results import Result, summarise

ATTEMPTS = 3


def arguments(group: list[Result]) -> list[str]:
    """Cases that differ only in their rank share a loop."""
    return list(dict.fromkeys(result.case.argument for result in group))


def command(group: list[Result]) -> list[str]:
    if group[0].case.workload == "nccl":
        return nccl.on_gpu(nccl.LOOPS, "--nap", *arguments(group))
    return workload(group[0].case.workload, *arguments(group))


def run_real(group: list[Result], last_attempt: bool) -> None:
    run = real.run(group[0].case.cluster, command(group), afresh=bool(group[0].case.layout))
    for result in group:
        index = arguments(group).index(result.case.argument)
        loop = run.loops[result.case.rank][index]
        measured = Measurement(
            loop.step_ms,
            run.cores(index),
            run.other_cores,
            run.delay_late_us,
            loop.messages,
            loop.peak_kib,
        )
        sound = measured.is_sound(result.case)
        progress(f"{result.case.name}: real {loop}{'' if sound else ', rejected'}")
        if sound or last_attempt:
            result.real.append(measured)


def measure_real(group: list[Result], reference: Reference, repeat: int) -> None:
    """A run that the machine disturbed is made again. Its time has no say in that."""
    for attempt in range(1, ATTEMPTS + 1):
        if lacking := [result for result in group if len(result.real) <= repeat]:
            run_real(lacking, attempt == ATTEMPTS)
            reference.save()


def note_emulated(group: list[Result], run: emulated.EmulatedRun) -> None:
    for result, loop in zip(group, run.loops, strict=True):
        if any(measured.messages != loop.messages for measured in result.real):
            raise BenchError(f"{result.case.name}: NCCL chose otherwise among real ranks")
        result.emulated_ms.append(loop.step_ms)
        result.emulated_kib.append(loop.peak_kib)
        result.trusted.append(run.report["trusted"])
        progress(f"{result.case.name}: emulated {loop}")
    if not run.report["trusted"]:
        for warning in run.report["warnings"]:
            progress(f"  trainemu: {warning}")


def measure_hybrid(group: list[Result], layout: layouts.Layout, keep: Path | None) -> None:
    stages = ["--measure-stages"] if layout.pp > 1 else []
    for result in group:
        case = result.case
        options = [*emulated.options(case.cluster), *layout.options(), *stages]
        run = emulated.run(options, command(group), keep, case.rank, case.real_ranks)
        note_emulated([result], run)
        stages = layouts.stage_times(run.report)


def measure_emulated(group: list[Result], keep: Path | None, _repeat: int) -> None:
    case = group[0].case
    if case.layout:
        measure_hybrid(group, case.layout, keep)
        return
    if case.question:
        options = [*emulated.options(case.cluster), *case.question.options()]
        job = workload(case.workload, case.question.argument(real=False))
        note_emulated(group, emulated.run(options, job, keep))
        return

    def cases_of(rank: int) -> list[Result]:
        return [result for result in group if result.case.rank == rank]

    def run_rank(rank: int) -> emulated.EmulatedRun:
        job = command(cases_of(rank) or group)
        options = nccl.options if case.workload == "nccl" else emulated.options
        return emulated.run(options(case.cluster), job, keep, rank)

    # Ranks that really compute slow each other down, so each of them runs in an emulation.
    ranks = {result.case.rank for result in group} if case.target else {*range(case.cluster.world)}
    with ThreadPoolExecutor(len(ranks)) as pool:
        for rank, run in zip(ranks, pool.map(run_rank, ranks), strict=True):
            if cases_of(rank):
                note_emulated(cases_of(rank), run)


def measure(results: list[Result], reference: Reference, args: argparse.Namespace) -> None:
    for _, members in itertools.groupby(
        results, lambda r: (r.case.workload, r.case.cluster, r.case.layout, r.case.question)
    ):
        group = list(members)
        sides = [functools.partial(measure_real, group, reference)]
        if not args.real_only:
            sides.append(functools.partial(measure_emulated, group, args.keep))
        for repeat in range(args.repeats if group[0].case.target else args.pairs):
            for side in sides:
                side(repeat)
            # Taking turns at going first cancels a steady drift of the machine.
            sides.reverse()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=cases.NAMES_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("patterns", nargs="*", metavar="CASE", help="a name, or words of names: ddp,n4,2ms")
    add("--list", action="store_true", help="only print the cases' names")
    add("--repeats", type=int, default=1, help="runs of each side (%(default)s)")
    add("--pairs", type=int, default=6, help="the same for real compute (%(default)s)")
    add("--steps", type=int, help="timed steps in each run, in place of the case's own number")
    add("--real-only", action="store_true", help="leave the emulation out")
    add("--reference", type=Path, metavar="FILE", help="reuse its real runs; add those it lacks")
    add("--keep", type=Path, metavar="DIR", help="keep trainemu's output there, a folder per run")
    args = parser.parse_args()
    if args.repeats < 1 or args.pairs < 2 or (args.steps is not None and args.steps < 1):
        parser.error("it takes at least one repeat, two pairs and one step")
    return args


def main() -> bool:
    args = parse_arguments()
    selected = cases.select(args.patterns, args.steps)
    if args.list:
        print(*(case.name for case in selected), sep="\n")
        return True
    reference = Reference(args.reference)
    results = [Result(case, reference.of(case)) for case in selected]
    namespace.isolate()
    measure(results, reference, args)
    return summarise(results)


if __name__ == "__main__":
    run_benchmark(main)
