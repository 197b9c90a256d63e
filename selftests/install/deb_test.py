#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The packages of make deb, unpacked into a folder of the test's."""

import functools
import os
import tempfile
from pathlib import Path

from harness import BUILD, ROOT, SkipError, main
from installed import call, check_contents, check_library, check_main_job, listing, need

SCRATCH = tempfile.TemporaryDirectory(prefix="deb.", dir=BUILD)
KERNEL = os.environ.get("TRAINEMU_GUEST_KERNEL")
NAMES = {"trainemu", "trainemu-presets", "trainemu-dkms", "libemu0", "libemu0-dev"}


def sources():
    """Where dpkg-buildpackage would leave files. The linters' caches may come at any time."""
    return listing(ROOT / "debian") | {name for name in os.listdir(ROOT) if name[0] != "."}


@functools.cache
def packages():
    need("dpkg-buildpackage")
    before = sources()
    quick = {"DEB_BUILD_OPTIONS": "noopt noautodbgsym"}
    call("make", "-C", ROOT, "deb", f"O={os.path.relpath(SCRATCH.name, ROOT)}", env=quick)
    assert sources() == before
    return {path.name.split("_")[0]: path for path in Path(SCRATCH.name).glob("deb/*.deb")}


def unpack(*names):
    """Return the prefix that these packages make with those of ours that they depend on."""
    for name in names:
        call("dpkg-deb", "-x", packages()[name], "root")
        depends = call("dpkg-deb", "-f", packages()[name], "Depends").split()
        unpack(*NAMES.intersection(word.strip(",") for word in depends))
    return Path.cwd() / "root/usr"


def test_lintian_has_no_complaint():
    assert set(packages()) == NAMES
    need("lintian")
    (changes,) = Path(SCRATCH.name).glob("deb/*.changes")
    call("lintian", "--no-cfg", "--no-override", "--fail-on", "error,warning", changes)


def test_the_programs_run_the_main_job():
    prefix = unpack("trainemu")
    check_main_job(prefix, prefix / "bin/trainemu")
    (unit,) = Path("root").rglob("systemd/system/trainemu.service")
    assert "ExecStart=/usr/bin/trainemu up " in unit.read_text()


def test_a_program_builds_against_libemu():
    prefix = unpack("libemu0-dev", "trainemu")
    check_contents(prefix)
    (library,) = prefix.glob("lib/*/libemu.so")
    check_library(prefix, library.parent)


def test_dkms_builds_a_module_that_a_guest_can_use():
    if not KERNEL:
        raise SkipError("there is no kernel for a guest")
    prefix, kernel, tree = unpack("trainemu-dkms", "trainemu"), ROOT / KERNEL, Path.cwd() / "dkms"
    assert "/usr/lib/dkms/common.postinst" in call(
        "dpkg-deb", "-I", packages()["trainemu-dkms"], "postinst"
    )
    (source,) = prefix.glob("src/trainemu-*")
    (release,) = os.listdir(kernel / "lib/modules")
    tree.mkdir()
    dkms = ("/usr/sbin/dkms", "build", source.name.replace("-", "/", 1), "--dkmstree", tree)
    places = ("--sourcetree", source.parent, "--kernelsourcedir", (kernel / "build").resolve())
    # With a program to sign by, dkms would make a key in /var/lib.
    unsigned = {"sign_file": "/nonexistent"}
    said = call(*dkms, *places, "-k", release, env=unsigned, status=None)
    modules = list(tree.glob("trainemu/*/*/*/module/trainemu.ko*"))
    assert modules, said + "".join(log.read_text() for log in tree.rglob("make.log"))
    assert "BUILD_EXCLUSIVE" in call(*dkms, *places, "-k", "5.15.0-1", env=unsigned, status=77)

    use = (ROOT / "selftests/install/use-module.sh", prefix / "bin/trainemu")
    assert "trainemu0" in call(ROOT / "selftests/guest/run", kernel, modules[0], *use)


if __name__ == "__main__":
    main()
