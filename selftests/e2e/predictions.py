# SPDX-License-Identifier: MIT
"""Asks trainemu for predictions."""

import csv
import io
import json
import shlex

from harness import trainemu

GPT3 = "--model gpt3-175b --gpu a100-80gb --world 128 --global-batch 128 --micro-batch 1"


def ask(subcommand, words, **expected):
    return trainemu(subcommand, *shlex.split(words), **expected)


def predict(words):
    return json.loads(ask("predict", f"--json {words}").stdout)


def refusal(words, subcommand="predict"):
    done = ask(subcommand, words, status=2)
    assert not done.stdout
    return done.stderr


def rows_of(path, words=""):
    return list(csv.DictReader(io.StringIO(ask("predict", f"--csv {path} {words}").stdout)))
