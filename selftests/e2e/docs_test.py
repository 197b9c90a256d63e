#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Runs the commands of the manual and of --help as they are written, a page in a shell.

Each must exit with 0, each INI block must be read, and each other block must have the shape of
something that the page has printed. ENTRIES has the exceptions.

The reader's files are the stand-ins of manual_shell.py. Unless its entry says `torch`, a job
neither trains nor communicates, even if it is one of examples/. Such a run shows only that the
command is accepted and starts its job; the other test programs show what then happens.
"""

import functools
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path, PurePath

from harness import ROOT, main
from manual import (
    arguments_of,
    calls_in,
    code_spans,
    helps,
    items_of,
    markdown_files,
    pages,
    prose,
)
from manual_shell import run_in_one_shell


@dataclass(frozen=True)
class Entry:
    listed: str = ""  # why it is not run, or not compared. Its flags and targets are still checked
    before: str = ""  # a command to run first, even if it is listed. $BLOCK is a file with its text
    status: int = 0
    torch: bool = False  # the job really trains, which takes 5 to 10 s for each process


BUILDS = Entry("it builds or installs, in the checkout or the system")
INSTALLS = Entry("selftests/install does the like, away from the system")
ROOT_ONLY = Entry("it needs root")
SYNOPSIS = Entry("it is a synopsis")

# By a command or the first line of another block, with or without "PAGE: " before it.
# `*` stands for any text, and the first entry that matches is taken.
ENTRIES = {
    "README.md: *trainemu run *": Entry(torch=True),
    "README.md: *trainemu doctor *": Entry(),
    "trainemu doctor *": Entry("it imports PyTorch, and has run for the README"),
    "trainemu predict * --profile tp2 *": Entry(before="cp run-64/record.jsonl tp2"),
    "trainemu check -c job.ini *": Entry(status=2),
    "TRAINEMU_SOCKET=slow trainemu down": Entry(
        before="TRAINEMU_SOCKET=slow trainemu up --world 4"
    ),
    "make && python3 examples/whatif/study.py": Entry("fabric_test.py runs it, and compares it"),
    "make": BUILDS,
    "make demo": BUILDS,
    "make test*": Entry("it would run this test"),
    "make bench-*": Entry("it takes minutes, or data that is not in the repository"),
    "make deps *": BUILDS,
    "make deb": INSTALLS,
    "make -j": INSTALLS,
    "sudo make *install*": INSTALLS,
    "sudo apt-get install ./build/deb/*": INSTALLS,
    "cc -o scaling *": INSTALLS,
    "./scaling *": INSTALLS,
    "make lint": Entry("it takes minutes"),
    "make gpu-check *": Entry("it needs a GPU"),
    "make rig": BUILDS,
    "make && make kmod": BUILDS,
    "make kmod*": BUILDS,
    "sudo insmod *": ROOT_ONLY,
    "sudo *trainemu up *": Entry("it needs root", before="trainemu up --engine user --world 64"),
    "sudo *trainemu trace *": ROOT_ONLY,
    "trainemu trace *": ROOT_ONLY,
    "ip -s link show trainemu0": Entry("it needs the module"),
    "selftests/guest/run *": Entry("it needs a guest's kernel"),
    "* selftests/rig/with-gpu *": Entry("it needs the stand-in GPU, as selftests/nccl does"),
    "trainemu validate --world 8 *": Entry("it needs steps, so nine processes with PyTorch"),
    "parallel *": Entry("it needs other hosts"),
    "trainemu show --watch *": Entry("it lasts as long as the cluster, as in watch_test.py"),
    "steps      41; *": Entry("it needs a job that is watched, as in live_test.py"),
    "with torch.profiler.*": Entry("it is a part of a script, as in jobs/profiled.py"),
    "trainemu report DIR --with *": Entry("it needs a profiled job, as in perfetto_test.py"),
    "trainemu run [CLUSTER] *": SYNOPSIS,
    "trainemu link set [*": SYNOPSIS,
    "name,elements,bits": Entry(
        "it is input", before="trainemu check --world 4 --set compression.layers=$BLOCK"
    ),
    "train.py -> *": Entry("it is a diagram"),
    "trainemu: with NCCL and thinned *": Entry(
        before="trainemu check --world 8 --rate 1mbit --set link.thinning=on"
    ),
    "trainemu: tp = 64 *": Entry(
        before="! trainemu predict --model gpt3-175b --gpu a100 --tp 64 --global-batch 64"
    ),
    "trainemu: NCCL * its check-in *": Entry("it needs the faulty job of selftests/nccl"),
    "trainemu: after 10 s, *": Entry("it needs a job that hangs, as in fault_test.py"),
}

# What reads an INI block, by its first section.
READERS = {
    "model": "trainemu predict --model $BLOCK --gpu h100 --world 64 --global-batch 64",
}
CLUSTER_READER = "trainemu check --world 1024 -c $BLOCK"

# Nothing else is ever started for a page, since it might change the host.
HARMLESS = {"trainemu", "python", "python3", "eval", "export", "cc", "cat", "head", "grep"}
SUSPECT = re.compile(r"python3? -[cm]|\b(sudo|install)\b|[ >=](~|/(?!dev/null))")
CLUSTER_FLAGS = {"--world", "--fabric", "--rate", "--latency", "--set"}
# The words of these lines of a summary depend on the host or the job, so only the label counts.
VARYING = {"trusted", "invented", "job", "bottleneck", "estimates"}
NUMBER = re.compile(r"[-+]?\d[\d.]*( ?([nuµm]?s|[KMGT]iB|B|[kmgt]?bit)\b)?")


def pattern_of(item):
    first = item.text.splitlines()[0].strip()
    for pattern in ENTRIES:
        expression = re.compile(re.escape(pattern).replace(r"\*", ".*"))
        if expression.fullmatch(first) or expression.fullmatch(f"{item.page}: {first}"):
            return pattern
    return None


def entry_of(item):
    return ENTRIES.get(pattern_of(item), Entry())


def all_items():
    return [item for blocks in pages().values() for block in blocks for item in block]


def shape(line):
    words = NUMBER.sub("N", line.removeprefix("trainemu: ")).split()
    return words[0] if words and words[0] in VARYING else " ".join(words)


def assert_printed(shown, printed):
    shapes = {"", *map(shape, printed.splitlines())}
    missing = "\n".join(line for line in shown if shape(line) not in shapes)
    assert not missing, f"nothing like this was printed:\n{missing}\nbut only:\n{printed}"


def is_harmless(command):
    for program, *arguments in calls_in(command):
        job = arguments[arguments.index("--") + 1 :] if "--" in arguments else []
        if PurePath(program).name not in HARMLESS:
            return False
        if job and job[0] not in ("python", "python3", "torchrun"):
            return False
    return not SUSPECT.search(command)


def needs_cluster(block):
    commands = (item.text for item in block if item.kind == "command")
    names = {words[0] for text in commands for words in arguments_of("trainemu", text) if words}
    return names & {"env", "show", "link", "down"} and not names & {"up", "run"}


@functools.cache
def make_database():
    command = ["make", "--print-data-base", "--question", "--no-builtin-rules", "no-such-target"]
    done = subprocess.run(
        ["env", "-u", "MAKEFLAGS", *command], cwd=ROOT, capture_output=True, text=True, check=False
    )
    return done.stdout


def check_names(command):
    """What can be told without running it: its targets, variables, subcommands and flags exist."""
    for words in arguments_of("make", command):
        for word in words:
            name, is_variable, _ = word.partition("=")
            wanted = rf"\$[({{]{name}\b" if is_variable else rf"^{re.escape(word)}:"
            assert word[0] == "-" or re.search(wanted, make_database(), re.M), f"{word}: {command}"
    for name, *words in filter(None, arguments_of("trainemu", command)):
        if name in ("--help", "--version") or name.isupper():
            continue
        assert name in helps(), f"there is no such subcommand: {command}"
        known = helps()[name] + (helps()["run"] if name == "sweep" else "")
        for flag in re.findall(r"--[a-z-]+", " ".join(words)):
            assert re.search(rf"{flag}(?![\w-])", known), f"{name} has no {flag}: {command}"


def checks_of_settings(command):
    for words in arguments_of("trainemu", command):
        flags = [shlex.join(words[i : i + 2]) for i, w in enumerate(words) if w in CLUSTER_FLAGS]
        if flags:
            yield f"trainemu check --world 1024 {' '.join(flags)}"


def commands_for(item, block_file):
    """Yield what is run for an item, with the status to expect and the lines that it must print."""
    entry = entry_of(item)
    Path(block_file).write_text(item.text + "\n")
    if entry.before:
        yield entry.before.replace("$BLOCK", block_file), 0, ()
    if item.kind == "command" and entry.listed:
        check_names(item.text)
        yield from ((check, 0, ()) for check in checks_of_settings(item.text))
    elif item.kind == "command":
        assert is_harmless(item.text), f"this is neither run nor in ENTRIES: {item.text}"
        text = f"WITH_TORCH=1 {item.text}" if entry.torch else item.text
        yield text, entry.status, item.shown
    elif item.kind == "ini" and not entry.listed:
        reader = READERS.get(re.search(r"^\[(\w+)", item.text, re.M)[1], CLUSTER_READER)
        yield reader.replace("$BLOCK", block_file), entry.status, ()


def run_page(blocks):
    steps = []
    for number, block in enumerate(blocks):
        if needs_cluster(block):
            steps.append(("trainemu show >/dev/null || trainemu up --world 64", 0, ()))
        for item in block:
            steps += commands_for(item, f"block-{number}")
    results = run_in_one_shell([command for command, _, _ in steps])
    for (command, expected, shown), (status, printed) in zip(steps, results, strict=True):
        assert "Sanitizer" not in printed and "runtime error:" not in printed, printed
        assert status == expected, f"exit status {status}: {command}\n{printed}"
        assert_printed(shown, printed)
    for item in (item for block in blocks for item in block):
        if item.kind == "output" and not entry_of(item).listed:
            assert_printed(item.text.splitlines(), "".join(printed for _, printed in results))


for page, its_blocks in pages().items():
    if its_blocks:
        globals()[f"test_{page.replace(' ', '_')}"] = functools.partial(run_page, its_blocks)


def test_no_entry_is_stale():
    stale = set(ENTRIES) - set(map(pattern_of, all_items()))
    assert not stale, f"no page needs these entries: {stale}"
    commands = [item for item in all_items() if item.kind == "command"]
    listed = sum(bool(entry_of(item).listed) for item in commands)
    print(f"# {len(commands) - listed} commands are run, and {listed} only listed")


def test_each_help_has_an_example():
    without = [page for page, blocks in pages().items() if page.endswith("--help") and not blocks]
    assert "run" in helps() and not without, without


def test_commands_within_sentences_exist():
    spans = [span for path in markdown_files() for span in code_spans(prose(path))]
    commands = [span for span in spans if re.match(r"(sudo )?(make|trainemu) ", span)]
    assert "make gpu-check" in commands
    for command in commands:
        check_names(command)


def test_a_wrong_page_fails():
    for number, (block, complaint) in enumerate(
        {
            "trainemu check --world 4 --rate fast": "exit status 2",
            "trainemu check --world 4 && uname": "neither run nor in ENTRIES",
            "trainemu check --world 4 > /no/such/file": "neither run nor in ENTRIES",
            "make bench-nothing": "bench-nothing:",
            "trainemu trace --outt real": "has no --outt",
            "[link]\nlatncy = 1ms": "unknown key",
            "$ trainemu --version\nversion 0.1.0": "nothing like this",
            "uname -r": "nothing like this",
        }.items()
    ):
        Path(str(number)).mkdir()
        os.chdir(str(number))
        try:
            run_page([items_of("wrong", block)])
        except AssertionError as error:
            assert complaint in str(error), error
        else:
            raise AssertionError(f"this passed: {block}")
        os.chdir("..")


if __name__ == "__main__":
    main()
