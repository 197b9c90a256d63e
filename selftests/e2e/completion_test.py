#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Completion, by typing into an interactive bash."""

import os
import re
import subprocess
from pathlib import Path

from harness import ROOT, TRAINEMU, SkipError, main, trainemu

FRAMEWORK = Path("/usr/share/bash-completion/bash_completion")
ALL = "\x1b*"  # inserts every completion
# Ctrl-T prints the line and clears it, so nothing that is typed is run.
SETUP = f"""
source '{ROOT}/install/completion.bash'
bind -x '"\\C-t": printf "<%s>\\n" "$READLINE_LINE" >&3; READLINE_LINE='
"""


def typed(keys, setup=""):
    """The line after those keys."""
    Path(".bashrc").write_text(setup + SETUP)
    path = f"{TRAINEMU.parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-c", "exec bash --rcfile .bashrc -i 3>&1 >&2"],
        input=f"{keys}\x14",
        env={"PATH": path, "HOME": os.getcwd(), "TERM": "xterm", "INPUTRC": os.devnull},
        capture_output=True,
        text=True,
        start_new_session=True,
        timeout=120,
        check=False,
    )
    assert done.stdout.startswith("<"), done
    assert not re.search(r"bash: (?!cannot set terminal|no job control)|awk:", done.stderr), done
    return done.stdout[1:-2]


def check(cases, setup=""):
    """Each key, and a tab, leaves its value on the line."""
    for keys, line in cases.items():
        got = typed(f"trainemu {keys}\t", setup)
        assert got == f"trainemu {line}", f"{keys!r} became {got!r}"


def offered(words):
    return set(typed(f"trainemu {words}{ALL}").split()[len(words.rsplit(" ", 1)[0].split()) + 1 :])


def test_subcommands():
    check({"sw": "sweep ", "--v": "--version ", "nonsense --w": "nonsense --w"})
    listed = re.findall(r"^  ([a-z]+)  ", trainemu("--help").stdout, re.MULTILINE)
    assert offered("") == set(listed)
    assert typed(f"{TRAINEMU} ru\t", "PATH=/usr/bin:/bin") == f"{TRAINEMU} run "


def test_flags():
    check(
        {
            "run --wo": "run --world ",
            "run --launcher --co": "run --launcher --config ",
            "predict --pipel": "predict --pipelined-updates ",
            "sweep --ste": "sweep --steps ",
            "check --ste": "check --ste",
        }
    )
    assert offered("env --") == {"--unset", "--help"}


def test_values_that_the_help_lists():
    check(
        {
            "run --engine k": "run --engine kernel ",
            "run --engine=u": "run --engine=user ",
            "collective --op bar": "collective --op barrier ",
            "collective --algorithm t": "collective --algorithm tree ",
            "predict --overlap of": "predict --overlap off ",
            "run --world ": "run --world ",
            "link s": "link set ",
            "link set rate 1gbit lat": "link set rate 1gbit latency ",
            "link set rate l": "link set rate l",
        }
    )


def test_presets():
    for flag in ("fabric", "model", "gpu", "stack"):
        names = {path.stem for path in ROOT.glob(f"conf/{flag}s/*.ini")}
        assert offered(f"predict --{flag} ") == names


def test_settings():
    check(
        {
            "run --set link.mt": "run --set link.mtu=",
            "run --set=link.mt": "run --set=link.mtu=",
            "run --set link.framing=e": "run --set link.framing=ethernet ",
            "run --set link.mtu=9000 --wo": "run --set link.mtu=9000 --world ",
            "run --set pe": "run --set peer.",
            "run --set peer.8-15.del": "run --set peer.8-15.delay=",
            "run --set model.lay": "run --set model.lay",
            "predict --set model.lay": "predict --set model.layers=",
            "sweep --vary fabric=wan,omni": "sweep --vary fabric=wan,omnipath-100g ",
        }
    )


def test_files():
    Path("my run").mkdir()
    Path("my.ini").touch()
    Path("train.py").touch()
    check(
        {
            "check -c my.": "check -c my.ini ",
            "predict --model my.": "predict --model my.ini ",
            "run --out my": r"run --out my\ run/",
            r"report my\ r": r"report my\ run/",
            "calibrate tr": "calibrate train.py ",
            "run --set plugin.path=my.": "run --set plugin.path=my.ini ",
            "run -- sha512s": "run -- sha512sum ",
            "run -- python tr": "run -- python train.py ",
        }
    )


def test_the_job_has_its_own_completion():
    if not FRAMEWORK.exists():
        raise SkipError("bash-completion is not installed")
    setup = f"source {FRAMEWORK}; complete -W --epochs job"
    check({"run --set a=b -- job --e": "run --set a=b -- job --epochs "}, setup)


if __name__ == "__main__":
    main()
