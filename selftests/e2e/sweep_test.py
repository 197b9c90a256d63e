#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Sweeps of shell commands. The conditions' tests have one of a real job."""

import csv
import signal
import subprocess
from pathlib import Path

from harness import TRAINEMU, main, trainemu
from runs import eventually, running

VARY = "--vary", "cluster.world=2,3,4", "--out", "out"


def results():
    with Path("out/results.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def statuses():
    return [row["status"] for row in results()]


def test_the_product_is_run_with_repeats_and_failures_are_kept():
    job = "sh", "-c", "echo {world}-$WORLD_SIZE >>seen; test {world} != 4"
    options = *VARY, "--vary", "parallel.tp=1,2", "--repeats", 2
    trainemu("sweep", *options, "--", *job, status=1)
    assert statuses() == ["ok", "ok", "ok", "failed", "failed", "failed"] * 2
    assert [(row["cluster.world"], row["parallel.tp"]) for row in results()][3] == ("3", "2")
    assert "does not divide" in results()[3]["note"] and "status 1" in results()[4]["note"]
    assert Path("seen").read_text().split() == ["2-2", "2-2", "3-3", "4-4", "4-4"] * 2
    trainemu("sweep", *options, "--", *job, status=1)
    assert len(Path("seen").read_text().split()) == 10
    trainemu("sweep", "--retry", *options, "--", *job, status=1)
    assert len(Path("seen").read_text().split()) == 14
    assert "another sweep" in trainemu("sweep", *options, "--", "true", status=2).stderr


def test_a_run_of_a_later_release_is_not_made_again():
    trainemu("sweep", *VARY, "--", "true")
    record = Path("out/run-002/record.jsonl")
    newer = record.read_text().replace('"format":1', '"format":2')
    record.write_text(newer)
    assert "format 2" in trainemu("sweep", *VARY, "--", "true", status=1).stderr
    assert statuses() == ["ok", "failed", "ok"] and record.read_text() == newer


def test_a_run_whose_record_is_still_empty_is_pending():
    trainemu("sweep", "--print", *VARY, "--", "true")
    Path("out/run-002").mkdir()
    Path("out/run-002/record.jsonl").touch()
    trainemu("sweep", "--merge", "--out", "out")
    assert statuses() == ["pending"] * 3
    assert "0 gave no step and 3 are pending" in trainemu("report", "out").stdout


def test_an_interrupted_sweep_resumes():
    job = "sh", "-c", "echo {world} >>seen; test {world} != 3 -o -e go || exec sleep 100"
    for ending in signal.SIGINT, signal.SIGKILL:
        Path("seen").write_text("")
        with running([TRAINEMU, "sweep", *VARY, "--", *job], 60) as sweep:
            eventually(lambda: "3" in Path("seen").read_text())
            assert "is running" in trainemu("sweep", *VARY, "--", *job, status=2).stderr
            sweep.send_signal(ending)
            assert sweep.wait() in (130, -9)
        assert statuses() == ["ok", "pending", "pending"]
    eventually(lambda: Path("out/run-002/report.json").exists())
    Path("go").touch()
    trainemu("sweep", *VARY, "--", *job)
    assert statuses() == ["ok"] * 3 and Path("seen").read_text().split() == ["3", "3", "4"]
    assert len(list(Path("out").glob("run-002.before-*/record.jsonl"))) == 2


def test_printed_runs_are_merged():
    text = "it's $HOME; `a`\nb\\"
    job = "sh", "-c", 'printf %s "$0" >{world}', text
    lines = trainemu("sweep", "--print", *VARY, "--", *job).stdout.splitlines()
    assert len(lines) == 3
    for line in lines[::2]:
        subprocess.run(["bash", "-c", line], check=True, capture_output=True)
    trainemu("sweep", "--merge", "--out", "out")
    assert statuses() == ["ok", "pending", "ok"] and Path("4").read_text() == text
    assert trainemu("sweep", "--print", *VARY, "--", *job).stdout.splitlines() == lines[1:2]


def test_presets_keep_their_order_and_a_changed_file_ends_the_resumption():
    Path("c.ini").write_text("[cluster]\nworld = 4\n")
    words = "sweep --print -c c.ini --vary fabric=roce-400g --fabric pcie-4 --out out -- true"
    assert "--fabric=roce-400g --fabric=pcie-4" in trainemu(*words.split()).stdout
    Path("c.ini").write_text("[cluster]\nworld = 8\n")
    assert "has a file changed" in trainemu(*words.split(), status=2).stderr


def test_what_no_run_could_use_is_refused_first():
    for options, cause in {
        "--world 4 --vary link.rat=1gbit": 'did you mean "rate"',
        "--world 4 --vary link.rate=1gbit,fast": '"fast"',
        "--world 4 --vary fabric=wan,lan": "unknown preset",
        "--vary link.rate=1gbit": "number of ranks",
        "--vary world=2 --vary cluster.world=3": "twice",
        "--vary world=2 --steps many": "--steps",
    }.items():
        done = trainemu("sweep", *options.split(), "--out", "out", "--", "true", status=2)
        assert cause in done.stderr and not Path("out").exists(), done.stderr


def test_text_stays_text_in_the_table():
    options = "--world", 2, "--vary", "plugin.argument==1+1,", "--out", "out"
    assert "empty" in trainemu("sweep", *options, "--", "true", status=2).stderr
    Path("=a.csv").write_text("elements,bits\n4096,4\n")
    trainemu(
        "sweep", "--world", 2, "--vary", "compression.layers==a.csv", *options[4:], "--", "true"
    )
    assert results()[0]["compression.layers"] == "'=a.csv"


if __name__ == "__main__":
    main()
