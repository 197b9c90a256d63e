# SPDX-License-Identifier: MIT
"""Runs a file's test_* functions, each in an empty folder of its own, and prints TAP."""

import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TRAINEMU_BUILD", ROOT / "build")).resolve()
TRAINEMU = BUILD / "bin" / "trainemu"


class SkipError(Exception):
    """Raised by a test that this machine cannot run, with the reason."""


def trainemu(*arguments, status=0, env=None, timeout=120):
    """Run the command, check its exit status (None for any), and return what it printed."""
    done = subprocess.run(
        [TRAINEMU, *map(str, arguments)],
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        check=False,
    )
    output = done.stdout + done.stderr
    assert "Sanitizer" not in output and "runtime error:" not in output, output
    assert status in (None, done.returncode), f"exit status {done.returncode}:\n{output}"
    return done


def run_test(number, name, test):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            test()
        except SkipError as reason:
            print(f"ok {number} {name} # SKIP {reason}")
        except Exception:
            for line in traceback.format_exc().splitlines():
                print(f"# {line}")
            print(f"not ok {number} {name}")
            return False
        else:
            print(f"ok {number} {name}")
        finally:
            os.chdir(ROOT)
    return True


def main():
    """Words on the command line select the tests whose names contain them."""
    tests = [
        (name.removeprefix("test_"), test)
        for name, test in vars(sys.modules["__main__"]).items()
        if name.startswith("test_") and any(word in name for word in sys.argv[1:] or [""])
    ]
    print(f"TAP version 13\n1..{len(tests)}")
    results = [run_test(number, *test) for number, test in enumerate(tests, 1)]
    sys.exit(not all(results))
