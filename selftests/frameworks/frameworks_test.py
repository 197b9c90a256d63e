#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Other people's training code, unedited, as rank 0 and as another."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import main, trainemu
from runs import report, run

JOBS = Path(__file__).resolve().parent / "jobs"


def command(name, *arguments):
    return [sys.executable, JOBS / f"with_{name}.py", *arguments]


def trains(words, *options):
    run(words, "--rate", "1gbit", *options, world=8)
    assert report()["steps"]["steady"] >= 5 and report()["steps"]["method"] == "optimizer"
    assert report()["bytes"]["sent_per_step"] > 400_000


def test_hugging_face_trainer():
    trains([sys.executable, "-m", "accelerate.commands.launch", *command("trainer")[1:]])
    trains(command("trainer"), "--rank", 5)


def test_lightning():
    trains(command("lightning"))
    trains(command("lightning"), "--rank", 5)


def test_deepspeed_zero():
    for stage, rank in (1, 0), (2, 5), (3, 0):
        trains(command("deepspeed", stage), "--rank", rank)


def test_deepspeed_zero_3_replays_the_order_that_rank_0_hands_out():
    trainemu("record", "--world", 2, "--out", "order", "--", *command("deepspeed", 3))
    trains(command("deepspeed", 3), "--rank", 5, "--replay", "order")


if __name__ == "__main__":
    main()
