#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Colour and progress, which only a terminal gets."""

from harness import main, trainemu
from terminals import COLOUR, on_terminal


def sweep(out):
    return "sweep", "--vary", "cluster.world=2,3", "--out", out, "--", "false"


def test_doctor_has_colour_only_where_it_is_wanted():
    doctor = "doctor", "--python", "false"
    plain = trainemu(*doctor, status=1, env={"TERM": "xterm"}).stdout
    assert "problem  a trial job fails" in plain and "\x1b" not in plain
    coloured = on_terminal(*doctor, status=1)
    assert "\x1b[31mproblem" in coloured and COLOUR.sub("", coloured) == plain
    assert on_terminal(*doctor, status=1, env={"NO_COLOR": "1"}) == plain
    assert on_terminal(*doctor, status=1, env={"TERM": "dumb"}) == plain


def test_a_sweep_has_a_bar_that_fits_and_goes_away():
    text = on_terminal(*sweep("a"), status=1, columns=36)
    assert "\r\x1b[K[##########..........] 1 of 2 done;\r\x1b[K" in text
    assert "\x1b[31mfailed" in text
    assert not any("#" in line.rpartition("\r\x1b[K")[2] for line in text.split("\n"))


def test_a_sweep_has_no_bar_elsewhere():
    done = trainemu(*sweep("a"), status=1, env={"TERM": "xterm"})
    for text in done.stdout + done.stderr, on_terminal(*sweep("b"), status=1, env={"TERM": "dumb"}):
        assert "run 2 of 2" in text and not {"\x1b", "\r", "#"} & set(text)


def test_a_search_has_no_bar_on_a_dumb_terminal():
    # Numbers with many factors make it last long enough for one.
    job = "search --model gpt2-345m --set model.heads=48 --set model.hidden=3072 --seq-len 1440"
    job += " --gpu h100 --world 240 --global-batch 5040 --stack pytorch --threads 1 --top 1"
    text = on_terminal(*job.split(), env={"TERM": "dumb"})
    assert "searched" in text and not {"\x1b", "\r"} & set(text)


if __name__ == "__main__":
    main()
