# SPDX-License-Identifier: MIT
"""Compare "trainemu predict", from profiles of two ranks, with eight real ranks on shaped links.

A device's error is the mean distance between the predicted and the real starts and ends of its
passes, as a part of the step. The worst device counts.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import mean, median

import emulated
import namespace
import real
from common import BUILD, Cluster, Figure, Loop, print_figures, progress, run_benchmark, workload
from layouts import Layout

TRAINEMU = str(BUILD / "bin/trainemu")
# Slow enough that eight ranks seldom queue for two cores, as they would not on a cluster.
WORLD, MBIT = 8, 10
LAYERS, PROFILED_LAYERS, HIDDEN, SEQ_LEN = 8, 4, 64, 256
STEPS, PROFILED_STEPS = 3, 8
STEP_TARGET, DEVICE_TARGET = 2, 3
PROFILED = Layout(dp=2), Layout(tp=2)
LAYOUTS = [
    "dp8",
    "dp4-tp2",
    "pp8",
    "pp4-dp2",
    "pp4-tp2",
    "pp2-dp4",
    "pp2-dp2-tp2",
    "pp4-gpipe-tp2",
    "pp4-interleaved-dp2",
]


def job(layout: Layout, layers: int, steps: int) -> list[str]:
    shape = f"--layers={layers}", f"--hidden={HIDDEN}", f"--seq-len={SEQ_LEN}"
    return workload("transformer_waits", layout.argument(steps), *shape)


def profile(layout: Layout, out: Path) -> list[str]:
    run = [TRAINEMU, "run", *emulated.options(Cluster(2, MBIT)), *layout.settings(), f"--out={out}"]
    emulated.timed([*run, "--", *job(layout, PROFILED_LAYERS, PROFILED_STEPS)])
    return [f"--profile={out}", f"--profiled=layers={PROFILED_LAYERS}"]


def predict(layout: Layout, profiles: list[str], folder: Path) -> tuple[float, list[list[float]]]:
    """Return the step, and for each stage when its passes start and end."""
    model, timeline = folder / "model.ini", folder / "timeline.json"
    keys = {"layers": LAYERS, "hidden": HIDDEN, "heads": 2, "ffn": HIDDEN, "vocab": 0}
    model.write_text("[model]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items()))
    command = [TRAINEMU, "predict", *emulated.options(Cluster(WORLD, MBIT)), *layout.settings()]
    command += [f"--model={model}", f"--seq-len={SEQ_LEN}", f"--timeline={timeline}", "--json"]
    command += [f"--global-batch={layout.dp * layout.micro_batches}", "--micro-batch=1"]
    # On the CPU, FSDP waits for each of its collectives.
    command += ["--precision=fp32", "--zero=3", "--overlap=off", *profiles]
    step_s = json.loads(emulated.timed(command)[0])["step_s"]
    stages: list[list[float]] = [[] for _ in range(layout.pp)]
    for event in json.loads(timeline.read_text())["traceEvents"]:
        if event["name"] in ("forward", "backward"):
            stages[event["tid"] - 1] += event["ts"] / 1e6, (event["ts"] + event["dur"]) / 1e6
    return step_s, [sorted(marks) for marks in stages]


def real_marks(loop: Loop, first: Loop) -> list[float]:
    """Return the medians over the timed steps, counted from when the first rank began each."""
    steps = zip(loop.marks_s[-STEPS:], first.marks_s[-STEPS:], strict=True)
    return list(
        map(median, zip(*([t - start[0] for t in own[1:]] for own, start in steps), strict=True))
    )


def compare(name: str, profiles: list[str], folder: Path) -> list[Figure]:
    layout = Layout.parse(name.split("-"), WORLD)
    step_s, stages = predict(layout, profiles, folder)
    run = real.run(Cluster(WORLD, MBIT), job(layout, LAYERS, STEPS))
    loops = [own for (own,) in run.loops]
    real_s = mean(loop.step_ms for loop in loops) / 1e3
    distances = []
    for loop in loops:
        pairs = zip(stages[loop.rank * layout.pp // WORLD], real_marks(loop, loops[0]), strict=True)
        distances.append(100 * mean(abs(ours - theirs) for ours, theirs in pairs) / real_s)
    error = 100 * (step_s / real_s - 1)
    progress(f"{name}: real {loops[0]}, predicted {1e3 * step_s:.2f} ms")
    basis = f"real {real_s:.3f} s, {error:+.2f}%; {run.cores(0):.2f} + {run.other_cores:.2f} cores"
    return [
        Figure(f"{name}: step, %", abs(error), STEP_TARGET, basis),
        Figure("  worst device, %", max(distances), DEVICE_TARGET, f"mean {mean(distances):.2f}%"),
    ]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layouts", nargs="*", default=LAYOUTS, metavar="LAYOUT", help="pp4-dp2")
    names = parser.parse_args().layouts
    namespace.isolate()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        profiles = [
            word for i, two in enumerate(PROFILED) for word in profile(two, folder / str(i))
        ]
        figures = [figure for layout in names for figure in compare(layout, profiles, folder)]
    return print_figures(figures)


if __name__ == "__main__":
    run_benchmark(main)
