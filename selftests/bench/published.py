# SPDX-License-Identifier: MIT
"""Compare "trainemu collective" with all-reduces that were timed on real clusters.

FILE has the columns set, library, transport, collective, nodes, ranks, link_gbit_s,
added_delay_ms, size_bytes and time_us. Rows with a rate and a delay are taken to be netem's.
Rows over NVLink or InfiniBand, from 1 MiB on, are compared with presets for A100s. Other options
go to trainemu.
"""

import argparse
import csv
import json
import tempfile
import time
from pathlib import Path
from statistics import mean, median

from common import BUILD, MIB, BenchError, print_table, run_benchmark
from emulated import timed

Row = dict[str, str]

TRAINEMU = str(BUILD / "bin/trainemu")
SHAPED_TARGETS = {"NCCL": 0.015, "Gloo": 0.10}
DIRECT_TARGET = 0.10
CALIBRATED_RANKS = ("8", "32")
LARGEST_WORLD, ANSWER_TARGET_S = 131072, 0.1


def modelled_s(row: Row, cluster: list[str]) -> float:
    operation = ["--library", row["library"], "--op", row["collective"]]
    operation += ["--world", row["ranks"], "--size", f"{row['size_bytes']}b", "--json"]
    output, _ = timed([TRAINEMU, "collective", *cluster, *operation])
    return float(json.loads(output)["time_s"])


def formula_s(row: Row, mtu: int) -> float:
    """The ring's bandwidth bound, with the headers of Ethernet, IP and TCP."""
    bits = 2 * (1 - 1 / int(row["ranks"])) * 8 * int(row["size_bytes"])
    return bits * (mtu + 14) / (mtu - 52) / (float(row["link_gbit_s"]) * 1e9)


def error_of(row: Row, seconds: float) -> float:
    return seconds * 1e6 / float(row["time_us"]) - 1


def judge(what: str, errors: list[float], target: float) -> bool:
    average = mean(map(abs, errors))
    verdict = "ok" if average < target else "MISS"
    print(f"{what}, {len(errors)} rows: mean error {average:.2%}, target {target:.1%}: {verdict}")
    return average < target


def is_shaped(row: Row) -> bool:
    return bool(row["link_gbit_s"] and row["added_delay_ms"])


def compare_shaped(rows: list[Row], mtu: int, options: list[str]) -> bool:
    # netem counts bytes as tc does.
    options = ["--set", f"link.mtu={mtu}", "--set", "link.framing=tc", *options]
    library = rows[0]["library"]
    table, errors = [[f"{library}: ranks, link, size", "measured ms", "model", "formula"]], []
    for row in rows:
        link = ["--rate", f"{row['link_gbit_s']}gbit", "--latency", f"{row['added_delay_ms']}ms"]
        errors.append(error_of(row, modelled_s(row, [*link, *options])))
        name = "{ranks}, {link_gbit_s}gbit and {added_delay_ms}ms, ".format_map(row)
        name += f"{int(row['size_bytes']) / MIB:g}MiB"
        formula = error_of(row, formula_s(row, mtu))
        measured = f"{float(row['time_us']) / 1e3:.0f}"
        table.append([name, measured, f"{errors[-1]:+.2%}", f"{formula:+.2%}"])
    print_table(table)
    bound = mean(abs(error_of(row, formula_s(row, mtu))) for row in rows)
    print(f"The formula's mean error is {bound:.2%}.")
    return judge(library, errors, SHAPED_TARGETS[library])


def as_log(rows: list[Row]) -> str:
    """Return the rows of one run as nccl-tests would have printed them."""
    ranks, nodes = int(rows[0]["ranks"]), int(rows[0]["nodes"])
    lines = [f"# Rank {r} on node{r * nodes // ranks} device 0" for r in range(ranks)]
    for row in rows:
        size, rate = int(row["size_bytes"]), int(row["size_bytes"]) / float(row["time_us"]) / 1e3
        bus = 2 * (1 - 1 / ranks) * rate
        lines.append(f"{size} {size // 4} float sum -1 {row['time_us']} {rate:.2f} {bus:.2f} 0")
    return "\n".join([*lines, ""])


def calibrated(rows: list[Row], folder: Path) -> list[str]:
    runs = ([row for row in rows if row["ranks"] == ranks] for ranks in CALIBRATED_RANKS)
    (folder / "log").write_text("".join(as_log(run) for run in runs if run))
    fabric, _ = timed([TRAINEMU, "calibrate", "--fabric", "infiniband-hdr", str(folder / "log")])
    print(f"\n{fabric}", end="")
    (folder / "fabric.ini").write_text(fabric)
    return ["-c", str(folder / "fabric.ini")]


def compare_direct(rows: list[Row], options: list[str]) -> bool:
    def errors_of(chosen: list[Row], fabric: list[str]) -> list[float]:
        def cluster(row: Row) -> list[str]:
            per_node = int(row["ranks"]) // int(row["nodes"])
            return [*fabric, f"--set=cluster.ranks_per_node={per_node}", *options]

        return [error_of(row, modelled_s(row, cluster(row))) for row in chosen]

    large = [row for row in rows if int(row["size_bytes"]) >= MIB]
    table = [["ranks", "rows", "azure-a100: mean", "least", "most", "infiniband-hdr: mean"]]
    every = []
    for ranks in dict.fromkeys(row["ranks"] for row in large):
        run = [row for row in large if row["ranks"] == ranks]
        errors, nominal = (
            errors_of(run, ["--fabric", f]) for f in ("azure-a100", "infiniband-hdr")
        )
        spread = f"{mean(map(abs, errors)):.1%}", f"{min(errors):+.1%}", f"{max(errors):+.1%}"
        table.append([ranks, str(len(run)), *spread, f"{mean(map(abs, nominal)):.1%}"])
        every += errors
    print_table(table)
    met = judge("azure-a100", every, DIRECT_TARGET)
    with tempfile.TemporaryDirectory() as folder:
        others = [row for row in large if row["ranks"] not in CALIBRATED_RANKS]
        errors = errors_of(others, calibrated(rows, Path(folder)))
    return judge("calibrated afresh, on the other runs", errors, DIRECT_TARGET) and met


def time_answers() -> bool:
    clusters = {
        "one switch": "",
        "hashed leaves": "--set fabric.oversubscription=2 --set fabric.routing=hashed",
        "rails": "--fabric roce-400g --set cluster.ranks_per_node=8 --set fabric.topology=rail",
    }
    table, worst = [[f"all-reduce on {LARGEST_WORLD} ranks, ms to answer", *clusters]], 0.0
    for library in SHAPED_TARGETS:
        for size in 128 * MIB, 1024 * MIB:
            row = {"library": library, "collective": "all_reduce", "ranks": str(LARGEST_WORLD)}
            table.append([f"{library}, {size // MIB}MiB"])
            for cluster in clusters.values():
                times = []
                for _ in range(3):
                    start = time.monotonic()
                    modelled_s(row | {"size_bytes": str(size)}, cluster.split())
                    times.append(time.monotonic() - start)
                table[-1].append(f"{median(times) * 1e3:.0f}")
                worst = max(worst, median(times))
    print_table(table)
    print(f"target {ANSWER_TARGET_S * 1e3:.0f} ms: {'ok' if worst < ANSWER_TARGET_S else 'MISS'}")
    return worst < ANSWER_TARGET_S


def compare(rows: list[Row], mtu: int, options: list[str]) -> list[bool]:
    verdicts = []
    for library in SHAPED_TARGETS:
        if shaped := [row for row in rows if row["library"] == library and is_shaped(row)]:
            verdicts.append(compare_shaped(shaped, mtu, options))
    if direct := [row for row in rows if row.get("transport") in ("nvlink", "infiniband")]:
        verdicts.append(compare_direct(direct, options))
    return verdicts


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("file", type=Path, metavar="FILE")
    add("--rows", metavar="A,B", help='only those that have one of these in the column "set"')
    add("--mtu", type=int, default=9001, help="the shaped clusters' (%(default)s)")
    args, options = parser.parse_known_args()
    try:
        with args.file.open(newline="") as file:
            rows = [
                row
                for row in csv.DictReader(file)
                if row["collective"] == "all_reduce"
                and row["time_us"]
                and (not args.rows or row.get("set") in args.rows.split(","))
            ]
        if not (verdicts := compare(rows, args.mtu, options)):
            raise BenchError(
                f"{args.file} has no all-reduce on a shaped link, NVLink or InfiniBand"
            )
    except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise BenchError(f"{args.file}: a column is missing or wrong: {error}") from error
    return time_answers() and all(verdicts)


if __name__ == "__main__":
    run_benchmark(main)
