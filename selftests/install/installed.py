# SPDX-License-Identifier: MIT
"""What any installed copy must be able to do, given only its prefix."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from harness import ROOT, SkipError

# Nothing of the make that runs the tests, nor any way back to its build.
INHERITED = ("MAKE", "MFLAGS", "TRAINEMU_", "PYTHONPATH", "GIT_", "LD_LIBRARY_PATH")
MAKE_VARIABLES = ("O", "SANITIZE", "PREFIX", "LIBDIR", "DESTDIR", "CLANG", "KDIR")
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(INHERITED) and name not in MAKE_VARIABLES
}


def call(*words, status=0, env=None, **options):
    """Run a program, check its exit status (None for any), and return all that it printed."""
    done = subprocess.run(
        list(map(str, words)),
        env=ENVIRONMENT | {name: str(value) for name, value in (env or {}).items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
        **options,
    )
    assert status in (None, done.returncode), f"{words}: status {done.returncode}\n{done.stdout}"
    return done.stdout


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            raise SkipError(f"there is no {program}")


def listing(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*")}


def check_contents(prefix):
    for preset in ROOT.glob("conf/*/*.ini"):
        copy = prefix / "share/trainemu" / preset.relative_to(ROOT / "conf")
        assert copy.read_bytes() == preset.read_bytes(), copy
        assert copy.is_symlink() == preset.is_symlink() and copy.resolve().is_relative_to(prefix)
    for page in ("man1/trainemu.1", "man5/trainemu.ini.5", "man8/trainemud.8"):
        assert list(prefix.glob(f"share/man/{page}*")), page
    assert listing(prefix / "share/doc/trainemu/docs") == listing(ROOT / "docs")
    for page in (prefix / "share/doc/trainemu").rglob("*.md"):
        for target in re.findall(r"\]\((?!\w+://)([^)#\s]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
    assert listing(prefix / "include/libemu") == {"trainemu.h", "trainemu_plugin.h"}
    assert (prefix / "share/bash-completion/completions/trainemu").is_file()


def check_main_job(prefix, trainemu):
    """Train the installed example on a preset, and make its report."""
    cluster = ("--world", 16, "--fabric", "ethernet-1g")
    job = (sys.executable, prefix / "share/doc/trainemu/examples/train.py", "--batch", 2)
    options = ("--steps", 8, "--out", "out")
    call(trainemu, "run", *cluster, *options, "--", *job, env={"OMP_NUM_THREADS": 1})
    report = json.loads(Path("out/report.json").read_text())
    assert report["world"] == 16 and report["config"]["link"]["rate"] == "1gbit"
    # The gradients are over 1.5 MB, and cross the link nearly twice.
    assert report["step_ms"]["median"] > 20
    call(trainemu, "report", "out")
    assert "<html" in Path("out/report.html").read_text()
    assert json.loads(Path("out/trace.json").read_text())


def check_library(prefix, libdir):
    """The examples in C build by pkg-config, and agree with the command."""
    need("pkg-config")
    trainemu, examples = prefix / "bin/trainemu", prefix / "share/doc/trainemu/examples"
    found = {"PKG_CONFIG_LIBDIR": libdir / "pkgconfig"}
    version = call("pkg-config", "--modversion", "libemu", env=found)
    assert call(trainemu, "--version") == f"trainemu {version}"
    flags = shlex.split(call("pkg-config", "--cflags", "--libs", "libemu", env=found))
    strict = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
    call("cc", "-std=c99", *strict, "-o", "scaling", examples / "scaling.c", *flags)
    call("cc", "-shared", "-fPIC", "-o", "torus.so", examples / "whatif/torus.c", *flags)

    loaded = {"LD_LIBRARY_PATH": libdir}
    lines = call("./scaling", "roce-100g", env=loaded).splitlines()
    assert len(lines) == 3
    for world, _, seconds, _ in map(str.split, lines):
        options = f"--world {world} --fabric roce-100g --library nccl --op all_reduce --size 128MiB"
        answer = json.loads(call(trainemu, "collective", *options.split(), "--json"))
        assert seconds == f"{answer['time_s']:.6f}"
    assert 'did you mean "roce-100g"' in call("./scaling", "roce-100", env=loaded, status=1)

    header = (prefix / "include/libemu/trainemu.h").read_text()
    exported = call("nm", "-D", "--defined-only", "-j", libdir / "libemu.so").split()
    assert exported and all(f"{name}(" in header for name in exported), exported
