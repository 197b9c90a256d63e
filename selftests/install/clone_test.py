#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""make install and make uninstall, in a fresh clone."""

import contextlib
import functools
import json
import os
import platform
import shutil
import tempfile
from pathlib import Path

from harness import ROOT, SkipError, main
from installed import call, check_contents, check_library, check_main_job, listing, need

SCRATCH = tempfile.TemporaryDirectory()
CLONE = Path(SCRATCH.name, "my clone")


def publish(origin):
    """Commit the checkout as it is to a new repository, and leave its own alone."""
    need("git")
    found = call("git", "-C", ROOT, "rev-parse", "--show-toplevel", status=None).strip()
    if found != str(ROOT):
        raise SkipError(f"this is not a git checkout: {found.splitlines()[0]}")
    names = call("git", "-C", ROOT, "ls-files", "-z", "-co", "--exclude-standard").split("\0")
    files = "".join(f"{name}\0" for name in names if (ROOT / name).is_file())
    call("git", "init", "--quiet", "--bare", origin)
    git = ("git", "-C", ROOT, "--git-dir", origin, "--work-tree", ROOT)
    call(*git, "update-index", "--add", "-z", "--stdin", input=files)
    tree = call(*git, "write-tree").strip()
    author = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    commit = call(*git, *author, "commit-tree", "-m", "The checkout", tree).strip()
    call(*git, "update-ref", "HEAD", commit)


def run_make(*words, **expected):
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    return call("make", "-s", jobs, "-C", CLONE, "CFLAGS=-O0", *words, **expected)


@functools.cache
def first_build():
    """Clone and build as on a machine that lacks all it can. Return what the build said."""
    origin = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    publish(origin)
    shutil.rmtree(CLONE, ignore_errors=True)
    call("git", "clone", "--quiet", origin.as_uri(), CLONE)
    return run_make("CLANG=no-clang", "NVCC=", "KDIR=/no/headers")


def make(*words, **expected):
    first_build()
    return run_make(*words, **expected)


@contextlib.contextmanager
def without_the_clone():
    hidden = CLONE.rename(CLONE.with_name("hidden"))
    try:
        yield
    finally:
        hidden.rename(CLONE)


def test_the_build_says_what_it_left_out():
    said = first_build()
    assert "no nvcc, so NCCL is left out" in said
    assert "module is left out, since there are no kernel headers in /no/headers" in said
    assert '"trainemu trace" is left out' in said
    assert "it needs clang" in said or platform.machine() != "x86_64"


def test_a_moved_copy_runs_the_main_job():
    make("install", f"PREFIX={Path.cwd()}/first")
    assert not call("git", "-C", CLONE, "status", "--porcelain")
    prefix = Path("first").rename(Path.cwd() / "my tools")
    Path("link").symlink_to(prefix / "bin/trainemu")
    with without_the_clone():
        check_contents(prefix)
        check_main_job(prefix, "./link")
        check_library(prefix, prefix / "lib")
        job = ("--model", "llama3-8b", "--gpu", "h100", "--world", 8, "--global-batch", 8)
        assert json.loads(call("./link", "predict", *job, "--json"))["step_s"] > 0
    make("uninstall", f"PREFIX={prefix}")
    assert not prefix.exists()


def test_a_shell_joins_from_a_prefix_with_a_space():
    prefix = Path.cwd() / "my tools"
    make("install", f"PREFIX={prefix}")
    script = """
        set -e; "$0" up --world 2 --engine user --out "$(mktemp -d -p .)" >/dev/null 2>&1
        trap 'TRAINEMU_SOCKET=$name "$0" down >/dev/null 2>&1' EXIT; name=$TRAINEMU_SOCKET
        eval "$("$0" env)"; eval "$("$0" env)"; grep -c -m 1 "$1" /proc/self/maps
        echo "$LD_PRELOAD|$LD_LIBRARY_PATH"
        eval "$("$0" env --unset)"; echo "${LD_PRELOAD-unset}|${LD_LIBRARY_PATH-unset}"
    """
    folder = prefix / "lib/trainemu"
    for own in ("", "/a:/b"):
        env = {"TRAINEMU_SOCKET": Path.cwd().name, "LD_LIBRARY_PATH": own}
        said = call("bash", "-c", script, prefix / "bin/trainemu", folder / "shim.so", env=env)
        joined = f"shim.so|{folder}:{own}".rstrip(":")
        assert said.splitlines() == ["1", joined, f"unset|{own or 'unset'}"], said


def test_destdir_stages_and_the_unit_names_the_prefix():
    stage, prefix = Path.cwd() / 'it\'s "staged"', "/opt/R&D 100%"
    places = (f"DESTDIR={stage}", f"PREFIX={prefix}")
    make("install", "dkms-install", *places, f"LIBDIR={prefix}/lib/arch", umask=0o077)
    root = Path(f"{stage}{prefix}")
    check_contents(root)
    assert (root / "lib/arch/libemu.so").is_file()
    unit = (root / "lib/systemd/system/trainemu.service").read_text()
    assert 'ExecStart="/opt/R&D 100%%/bin/trainemu" up ' in unit
    for path in root.rglob("*"):
        assert path.stat().st_mode & 0o777 in (0o644, 0o755), path
        assert path.is_dir() or bytes(stage) not in path.read_bytes(), path
    assert list(stage.glob("usr/src/trainemu-*/dkms.conf"))
    make("uninstall", "dkms-uninstall", *places)
    assert listing(stage) == {"opt", "usr", "usr/src"}


def test_uninstall_removes_ours_and_nothing_else():
    prefix = f"PREFIX={Path.cwd()}"
    for folder in ("bin", "include", "share/man/man1"):
        Path(folder).mkdir(parents=True)
    Path("bin/other").touch()
    before = listing(".")

    make("install", prefix, f"LIBDIR={Path.cwd()}/lib64")
    Path("share/trainemu/fabrics/mine.ini").touch()
    make("install", prefix)
    assert not Path("lib64").exists() and Path("share/trainemu/fabrics/mine.ini").exists()
    Path("share/trainemu/fabrics/mine.ini").rename("lib/mine")
    make("uninstall", prefix)
    assert listing(".") == before | {"lib", "lib/mine"}
    assert "has put nothing in" in make("uninstall", prefix)


def test_wrong_places_are_refused():
    here = Path.cwd()
    Path("file").touch()
    for places, cause in {
        (f"DESTDIR={here}/", "PREFIX=opt"): "must be an absolute path",
        (f"DESTDIR={here}", "PREFIX="): "must be an absolute path",
        (f"PREFIX={here}/a", f"LIBDIR={here}/b/lib"): "LIBDIR must be PREFIX/lib",
        (f"PREFIX={here}/file/a",): "is not a folder",
    }.items():
        assert cause in make("install", *places, status=2)
    assert listing(".") == {"file"}

    Path("a/lib/trainemu").mkdir(parents=True)
    Path("a/lib/trainemu/installed-files").write_text("../file\n")
    assert "is damaged" in make("uninstall", f"PREFIX={here}/a", status=2)
    assert Path("file").exists()


if __name__ == "__main__":
    main()
