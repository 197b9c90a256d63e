#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Presets, plug-ins, calibration and the study, none of which needs a job."""

import configparser
import json
import subprocess
import sys
from pathlib import Path

from harness import BUILD, ROOT, main, trainemu

PLUGIN = """
#include "libemu/trainemu_plugin.h"
static double answer(void *state, const struct trainemu_operation *op) { return ANSWER; }
const struct trainemu_plugin SYMBOL = { .version = VERSION, .time = answer };
"""
FORMATS = {
    "2017": (
        "#   Rank {r:2} on {host} device {r:2} [0x04] V100",
        "{} {} float sum {ms:.3f} {rates}",
    ),
    "2020": (
        "#   Rank {r:2} Pid 17 on {host} device 0 [0x07] A100",
        "{:12} {:12} float sum {us:.1f} {rates} 2e-07",
    ),
    "2026": (
        "[1,0]<stdout>:#  Rank {r:2} Group  0 Pid 17 on {host} device 0 [0000:07:00] H100",
        "[1,0]<stdout>:{} {} float sum -1 {us:.2f} {rates} 0 1.0 2.0 3.0 0 2026-01-02 03:04:05",
    ),
}


def build_plugin(source, *flags):
    subprocess.run(
        ["cc", "-shared", "-fPIC", f"-I{ROOT}", *flags, "-o", "p.so", source], check=True
    )
    return "--set=plugin.path=p.so"


def collective(*options, size=2**26, status=0):
    words = "--library", "nccl", "--op", "all_reduce", "--size", f"{size}b", "--json"
    done = trainemu("collective", *words, *options, status=status)
    return done.stderr if status else json.loads(done.stdout)


def test_every_preset_is_whole_and_an_unknown_one_lists_them():
    names = [path.stem for path in (BUILD / "share/trainemu/fabrics").glob("*.ini")]
    assert {"roce-100g", "omnipath-100g", "infiniband-ndr", "wan", "pcie-4"} < set(names)
    error = collective("--world", 16, "--fabric", "infiniband", status=2)
    for name in names:
        assert collective("--world", 16, "--fabric", name)["time_s"] > 0
        assert name in error


def test_collective_compares_like_with_like():
    gloo = "--world=64", "--fabric=ethernet-100g", "--library=gloo"
    assert (
        1.8
        < collective(*gloo)["time_s"] / collective(*gloo, "--set=compression.bits=16")["time_s"]
        < 2.6
    )
    assert (
        "--library nccl"
        in trainemu("collective", *gloo, "--op=reduce_scatter", "--size=1GiB").stderr
    )
    assert collective("--world=8", "--set=peer.0.delay=50ms")["wait_s"] == 0.05
    assert "it is real" in trainemu("run", "--world=8", "--set=peer.0.delay=1s", "true").stderr


def test_the_examples_plugin_times_a_torus():
    plugin = build_plugin(ROOT / "examples/whatif/torus.c")
    link = "--world", 64, "--rate", "8gbit", "--latency", 0, plugin
    answer = collective(*link, "--set=plugin.argument=8")
    assert abs(answer["time_s"] - 2**26 * 7 / 8 * (1 + 1 / 8) / 1e9) < 1e-8
    assert collective(*link, "--set=plugin.argument=7")["algorithm"] == "ring"
    assert "ranks in a row" in collective(*link, status=2)


def test_a_wrong_plugin_is_refused():
    Path("p.c").write_text(PLUGIN)
    for (symbol, version, answer), cause in {
        ("other", 1, 1): "no symbol",
        ("trainemu_plugin", 2, 1): "of version 2",
        ("trainemu_plugin", 1, -1): "not a time",
        ("trainemu_plugin", 1, "0.0/0.0"): "not a time",
    }.items():
        plugin = build_plugin(
            "p.c", f"-DSYMBOL={symbol}", f"-DVERSION={version}", f"-DANSWER={answer}"
        )
        assert cause in collective("--world", 4, plugin, status=2)
    assert "No such file" in collective("--world", 4, "--set=plugin.path=none.so", status=2)


def test_paths_in_a_file_count_from_its_folder():
    Path("site").mkdir()
    Path("site/cluster.ini").write_text("[compression]\nlayers = layers.csv\n")
    Path("site/layers.csv").write_text("elements,bits\n4096,4\n")
    config = json.loads(trainemu("check", "--world", 4, "-c", "site/cluster.ini", "--json").stdout)
    assert config["compression"]["layers"] == str(Path("site/layers.csv").resolve())


def log_of(release, cluster, ranks, per_node):
    rank_line, row = FORMATS[release]
    lines = [rank_line.format(r=r, host=f"n{r // per_node}") for r in range(ranks)]
    for size in (4**power for power in range(6, 15, 2)):
        options = *cluster, "--world", ranks, f"--set=cluster.ranks_per_node={per_node}"
        seconds = collective(*options, size=size)["time_s"]
        rate = size / seconds / 1e9
        rates = f"{rate:.2f} {rate * 2 * (1 - 1 / ranks):.2f}"
        lines.append(row.format(size, size // 4, ms=seconds * 1e3, us=seconds * 1e6, rates=rates))
    return "\r\n".join([*lines, "# Avg bus bandwidth    : 31.2", ""])


def test_calibration_finds_the_fabric_that_made_the_log():
    truth = "--fabric=infiniband-hdr", "--set=link.efficiency=60%", "--set=node.efficiency=50%"
    for release in FORMATS:
        logs = (log_of(release, (*truth, "--latency=6us"), ranks, 4) for ranks in (4, 16))
        Path("log").write_text("".join(logs))
        Path("fit.ini").write_text(trainemu("calibrate", "--fabric=infiniband-hdr", "log").stdout)
        fit = configparser.ConfigParser(interpolation=None)
        fit.read("fit.ini")
        assert abs(float(fit["link"]["efficiency"][:-1]) - 60) < 1.5, dict(fit["link"])
        assert abs(float(fit["node"]["efficiency"][:-1]) - 50) < 1.5, dict(fit["node"])
        fitted = collective("-c", "fit.ini", "--world", 64, size=4096)["time_s"]
        options = *truth, "--latency=6us", "--world=64", "--set=cluster.ranks_per_node=4"
        assert abs(fitted / collective(*options, size=4096)["time_s"] - 1) < 0.05


def test_calibration_says_what_a_log_lacks():
    Path("log").write_text("# nThread 1\nSegmentation fault\n")
    assert "no row" in trainemu("calibrate", "log", status=2).stderr
    Path("log").write_text("4194304 1048576 float sum -1 2097.2 2.00 3.00 0\n")
    assert "give --world" in trainemu("calibrate", "log", status=2).stderr
    assert "on 8 ranks has 1.75" in trainemu("calibrate", "log", "--world=8", status=2).stderr
    assert "transport = tcp" in trainemu("calibrate", "log", "--world=4").stdout


def test_the_study_in_the_manual_is_what_its_command_prints():
    command = [sys.executable, ROOT / "examples/whatif/study.py"]
    tables = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Omni-Path" in tables and tables in (ROOT / "docs/study.md").read_text()


if __name__ == "__main__":
    main()
