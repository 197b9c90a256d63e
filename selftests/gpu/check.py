#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Check trainemu on a machine with one GPU and PyTorch, in under 8 minutes and with no network.

The exit status is 0 if all checks passed, 1 if one failed, and 2 if none could be made.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from checks import CHECKS, Check
from runner import HERE, JOBS, CheckError, Runner

PROBE_LIMIT_S = 35
PROGRAMS = ("trainemu", "trainemud")
KERNEL_MARK = b".entry trainemu_fill"


def find_build() -> Path:
    """A bundle has its programs beside this file."""
    if (HERE / "bin").exists():
        return HERE
    return Path(os.environ.get("TRAINEMU_BUILD", HERE.parent.parent / "build")).resolve()


def job_environment(build: Path, device: str) -> dict[str, str]:
    env = {"JOB_DEVICE": device, "TRAINEMU_BUILD": str(build)}
    if (carried := build / "lib" / "carried").exists():
        paths = [os.environ.get("LD_LIBRARY_PATH"), str(carried)]
        env["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))
    return env


def probe(runner: Runner) -> tuple[str, dict[str, str]]:
    """Return what the checks will run on, and what the jobs must know of it."""
    shim = runner.build / "lib" / "trainemu" / "shim.so"
    libraries = runner.execute(["ldd", *(runner.build / "bin" / name for name in PROGRAMS)])
    if missing := sorted({line.strip() for line in libraries.splitlines() if "not found" in line}):
        raise CheckError(f"trainemu cannot run here: {'; '.join(missing)}")
    if runner.library == "nccl" and KERNEL_MARK not in shim.read_bytes():
        raise CheckError(f"{shim} was built without nvcc; set NVCC, and run make again")
    machine, env = json.loads(runner.execute([sys.executable, JOBS / "probe.py"]).splitlines()[-1])
    return machine, env


def verdict_of(check: Check, runner: Runner) -> tuple[str, str]:
    if runner.device not in ("cuda", *check.rehearsals):
        return "skipped", f"rehearse it with --device {check.rehearsals[0]}"
    try:
        return "ok", check.run(runner)
    except CheckError as error:
        return "FAILED", str(error)
    except Exception as error:
        return "FAILED", repr(error)


def print_row(name: str, verdict: str, seconds: str, words: str) -> None:
    print(f"{name:<14} {verdict:<8} {seconds:>7}  {words}", flush=True)


def parse_arguments() -> argparse.Namespace:
    names = [check.name for check in CHECKS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CHECK", help=f"some of: {', '.join(names)}")
    parser.add_argument(
        "--device",
        choices=("cuda", "cpu", "rig"),
        default="cuda",
        help="cpu and rig each rehearse some of the checks, without a GPU",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="where logs and reports are kept")
    parser.add_argument(
        "--patience", type=float, default=1, metavar="FACTOR", help="multiplies each time limit"
    )
    args = parser.parse_args()
    if unknown := set(args.names) - set(names):
        parser.error(f"there is no check {min(unknown)}")
    return args


def main() -> int:
    args, build = parse_arguments(), find_build()
    env = job_environment(build, args.device)

    def runner(name: str, limit_s: float) -> Runner:
        deadline = time.monotonic() + limit_s * args.patience
        return Runner(build, args.device, env, out / name, deadline)

    try:
        if args.out:
            args.out.mkdir(parents=True, exist_ok=True)
        out = Path(tempfile.mkdtemp(prefix="gpu-check-", dir=args.out)).resolve()
        machine, found = probe(runner("probe", PROBE_LIMIT_S))
    except (CheckError, OSError) as error:
        print(f"gpu-check: {error}", file=sys.stderr)
        return 2
    env |= found

    print(f"gpu-check: {machine}\n")
    print_row("check", "verdict", "seconds", "found")
    verdicts = []
    for check in CHECKS:
        if check.name in args.names or not args.names:
            start = time.monotonic()
            verdict, words = verdict_of(check, runner(check.name, check.limit_s))
            print_row(check.name, verdict, f"{time.monotonic() - start:.0f}", words)
            verdicts.append(verdict)
    counts = ", ".join(f"{verdicts.count(word)} {word}" for word in dict.fromkeys(verdicts))
    print(f"\n{counts}. Logs and reports are in {out}")
    return int("FAILED" in verdicts or "ok" not in verdicts)


if __name__ == "__main__":
    sys.exit(main())
