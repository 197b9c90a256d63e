# SPDX-License-Identifier: MIT
"""Compare "trainemu collective" with NCCL all-reduces that were timed on shaped real clusters.

FILE has the columns library, collective, ranks, link_gbit_s, added_delay_ms, size_bytes and
time_us. Rows of other libraries and operations, and those without a rate, are left out. Other
options go to trainemu.
"""

import argparse
import csv
from pathlib import Path
from statistics import mean

import nccl
from common import MIB, BenchError, print_table, run_benchmark

MEAN_TARGET = 0.015


def read_rows(path: Path, only_set: str | None) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return [
            row
            for row in csv.DictReader(file)
            if (row["library"], row["collective"]) == ("NCCL", "all_reduce")
            and row["link_gbit_s"]
            and only_set in (None, row.get("set"))
        ]


def modelled_s(row: dict[str, str], options: list[str]) -> float:
    link = ["--rate", f"{row['link_gbit_s']}gbit", "--latency", f"{row['added_delay_ms']}ms"]
    cluster = ["--world", row["ranks"], *link, *options]
    return nccl.modelled_all_reduce_s(int(row["size_bytes"]), cluster)


def formula_s(row: dict[str, str], mtu: int) -> float:
    """The ring's bandwidth bound, with the headers of Ethernet, IP and TCP."""
    bits = 2 * (1 - 1 / int(row["ranks"])) * 8 * int(row["size_bytes"])
    return bits * (mtu + 14) / (mtu - 52) / (float(row["link_gbit_s"]) * 1e9)


def compare(rows: list[dict[str, str]], mtu: int, options: list[str]) -> bool:
    # They were shaped by netem, which counts bytes as tc does.
    options = ["--set", f"link.mtu={mtu}", "--set", "link.framing=tc", *options]
    table = [["ranks, link, size", "measured ms", "model", "formula"]]
    errors: list[list[float]] = []
    for row in rows:
        truth = float(row["time_us"]) / 1e6
        errors.append([modelled_s(row, options) / truth - 1, formula_s(row, mtu) / truth - 1])
        name = "{ranks}, {link_gbit_s}gbit and {added_delay_ms}ms, ".format_map(row)
        name += f"{int(row['size_bytes']) / MIB:g}MiB"
        table.append([name, f"{truth * 1e3:.0f}", *(f"{error:+.2%}" for error in errors[-1])])
    model, formula = (mean(abs(pair[side]) for pair in errors) for side in (0, 1))
    print_table([*table, ["mean absolute error", "", f"{model:.2%}", f"{formula:.2%}"]])
    print(f"{len(rows)} rows, target {MEAN_TARGET:.1%}: {'ok' if model < MEAN_TARGET else 'MISS'}")
    return model < MEAN_TARGET


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("file", type=Path, metavar="FILE")
    add("--rows", metavar="NAME", help='only those that have this in the column "set"')
    add("--mtu", type=int, default=9001, help="the clusters' (%(default)s)")
    args, options = parser.parse_known_args()
    try:
        if not (rows := read_rows(args.file, args.rows)):
            raise BenchError(f"{args.file} has no NCCL all-reduce on a shaped link")
        return compare(rows, args.mtu, options)
    except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise BenchError(f"{args.file}: a column is missing or wrong: {error}") from error


if __name__ == "__main__":
    run_benchmark(main)
