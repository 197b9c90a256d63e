# SPDX-License-Identifier: MIT
"""Compare "trainemu predict" with measured training runs, and time "trainemu search".

FILE has the columns of "predict --csv", the measurements that "calibrate" reads, and "set". Each
model is predicted by a fit from first principles to the runs of all other models. Runs are of one
model if they have the same depth and width, whatever their set. Without FILE, only speed is timed.
"""

import argparse
import csv
import functools
import io
import json
import operator
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean, median
from typing import Any

from common import BUILD, KIB, BenchError, Figure, print_figures, print_table, run_benchmark
from emulated import timed

Row = dict[str, str]

TRAINEMU = str(BUILD / "bin/trainemu")
STEP_TARGETS = {"vtrain-multi": 6, "vtrain-single": 7, "korthikanti-2022": 3.5, "llm-foundry": 7}
MEMORY_TARGETS = {"ultrascale": 10}
PICK_TARGETS = {"vtrain-multi": 2}
MEASURED = "iter_time_s derived_iter_time_s tokens_per_s_per_gpu tflops_per_gpu mfu_pct peak_mem_gb"
STRATEGIES_PER_CPU_S = 200_000
REPEATS = 9


def grouped(rows: list[Row], key: Callable[[Row], Hashable]) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return list(groups.values())


def write_table(path: Path, rows: list[Row], hidden: list[str]) -> str:
    with path.open("w", newline="") as file:
        columns = [column for column in rows[0] if column not in hidden]
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return str(path)


def predicted(rows: list[Row], folder: Path, options: list[str]) -> list[Row]:
    table = write_table(folder / "asked.csv", rows, MEASURED.split())
    answers = csv.DictReader(io.StringIO(timed([TRAINEMU, "predict", *options, "--csv", table])[0]))
    return [row | answer for row, answer in zip(rows, answers, strict=True)]


def left_out(rows: list[Row], key: Callable[[Row], Hashable], model: list[Row]) -> list[Row]:
    others = [row for row in rows if key(row) != key(model[0])]
    with tempfile.TemporaryDirectory() as name:
        folder, options = Path(name), ["--afresh"]
        if others:
            table = write_table(folder / "others.csv", others, [])
            (folder / "fit.ini").write_text(timed([TRAINEMU, "calibrate", "--afresh", table])[0])
            options += ["--fitted", str(folder / "fit.ini")]
        return predicted(model, folder, options)


def measured_s(row: Row) -> float:
    if step := row.get("iter_time_s") or row.get("derived_iter_time_s"):
        return float(step)
    flops = float(row["predicted_s"]) * float(row["predicted_tflops_per_gpu"])
    return flops / float(row["tflops_per_gpu"])


def errors(rows: list[Row], column: str, measured: Callable[[Row], float]) -> list[float]:
    """In per cent. A run that is refused has run all the same, so it counts as 100."""
    return [
        100 if row["error"] else 100 * abs(float(row[column]) / measured(row) - 1) for row in rows
    ]


def step_errors(rows: list[Row]) -> list[float]:
    return errors(rows, "predicted_s", measured_s)


def pick_loss(rows: list[Row]) -> float:
    answered = [row for row in rows if not row["error"]]
    pick = min(answered, key=lambda row: float(row["predicted_s"]))
    return 100 * (measured_s(pick) / min(map(measured_s, rows)) - 1)


def judge_set(rows: list[Row]) -> list[Figure]:
    name, steps = rows[0]["set"], step_errors(rows)
    basis = f"{len(rows)} runs, median {median(steps):.1f}%, worst {max(steps):.0f}%"
    figures = [Figure(f"{name}: step, %", mean(steps), STEP_TARGETS.get(name), basis)]
    if weighed := [row for row in rows if row.get("peak_mem_gb")]:
        memories = errors(weighed, "predicted_mem_gb", lambda row: float(row["peak_mem_gb"]))
        basis = f"{len(weighed)} runs, median {median(memories):.1f}%"
        figures.append(Figure("  memory, %", mean(memories), MEMORY_TARGETS.get(name), basis))
    for model in grouped(rows, lambda row: row["model"]) if name in PICK_TARGETS else []:
        basis = f"{len(model)} runs, mean error {mean(step_errors(model)):.1f}%"
        label = f"  pick for {model[0]['model']} over the best, %"
        figures.append(Figure(label, pick_loss(model), PICK_TARGETS[name], basis))
    return figures


def print_shipped(rows: list[Row]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        answers = predicted(rows, Path(folder), [])
    table = [["the presets, which may have seen these", "step, %", "refused", "beyond validated"]]
    for runs in grouped(answers, lambda row: row["set"]):
        counts = (sum(bool(row[key]) for row in runs) for key in ("error", "beyond_validated"))
        table.append([runs[0]["set"], f"{mean(step_errors(runs)):.2f}", *map(str, counts)])
    print_table(table)


def accuracy(path: Path, alike: list[str]) -> list[Figure]:
    key = operator.itemgetter(*alike)
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        print_shipped(rows)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            models = pool.map(functools.partial(left_out, rows, key), grouped(rows, key))
            answers = [row for model in models for row in model]
        sets = grouped(sorted(answers, key=lambda row: row["set"]), lambda row: row["set"])
        return [figure for runs in sets for figure in judge_set(runs)]
    except (IndexError, KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise BenchError(f"{path}: a column is missing or wrong: {error}") from error


def cost(arguments: str) -> tuple[dict[str, Any], float, float, float]:
    """Return the answer, and the medians of the whole process's wall time, CPU time and MiB."""
    costs, command = [], [TRAINEMU, *arguments.split(), "--json"]
    for _ in range(REPEATS):
        start = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            output = process.stdout.read() if process.stdout else b""
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise BenchError(f"trainemu {arguments} failed")
        cpu_s = usage.ru_utime + usage.ru_stime
        costs.append((time.monotonic() - start, cpu_s, usage.ru_maxrss / KIB))
    wall_s, cpu_s, mib = map(median, zip(*costs, strict=True))
    return json.loads(output), wall_s, cpu_s, mib


def speed() -> list[Figure]:
    figures = []
    job = "--model gpt3-175b --world 4096 --global-batch 3072"
    for cluster in "a100-80gb", "h100", "a100-80gb --fabric ethernet-100g":
        found, wall_s, cpu_s, mib = cost(f"search {job} --gpu {cluster}")
        count = found["evaluated"]
        basis = f"{count} strategies, {found['feasible']} fit; {count / cpu_s:.0f} a CPU-second"
        figures += [
            Figure(f"search on {cluster}, s", wall_s, 5, "GPT-3 175B on 4096 GPUs"),
            Figure("  CPU us a strategy", 1e6 * cpu_s / count, 1e6 / STRATEGIES_PER_CPU_S, basis),
            Figure("  MiB", mib, 200, "at most, since it starts as a copy of Python"),
        ]
    job = "--model megatron-1t --gpu h100 --world 131072 --tp 8 --pp 64 --global-batch 131072"
    for cluster in "infiniband-ndr", "roce-400g --set fabric.topology=rail", "ethernet-100g":
        _, wall_s, _, _ = cost(f"predict {job} --micro-batch 1 --fabric {cluster}")
        figures.append(Figure("predict on 131072 GPUs, ms", 1e3 * wall_s, 100, cluster))
    return figures


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", metavar="FILE")
    parser.add_argument("--by-width", action="store_true", help="leave out all depths of a width")
    args = parser.parse_args()
    alike = ["hidden"] if args.by_width else ["hidden", "layers"]
    figures = [*(accuracy(args.file, alike) if args.file else []), *speed()]
    return print_figures(figures)


if __name__ == "__main__":
    run_benchmark(main)
