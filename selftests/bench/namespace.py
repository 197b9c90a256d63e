# SPDX-License-Identifier: MIT
"""Network namespaces that have no name, and so vanish with the benchmark however it ends."""

import contextlib
import ctypes
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from common import BenchError

CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000

# os.unshare() and os.setns() need Python 3.12.
_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int, action: str) -> None:
    if result:
        raise BenchError(f"cannot {action}: {os.strerror(ctypes.get_errno())}")


def _open_current() -> int:
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


def batch(program: str, *commands: str) -> None:
    """Run commands of ip(8) or tc(8) in the current namespace."""
    script = "".join(f"{command}\n" for command in commands)
    done = subprocess.run(
        [program, "-batch", "-"], input=script, text=True, capture_output=True, check=False
    )
    if done.returncode:
        raise BenchError(f"{program} failed: {done.stderr}{script}")


def isolate() -> None:
    """Leave the host's network for good. Call it before anything starts a thread."""
    user, group = os.geteuid(), os.getegid()
    if _libc.unshare(CLONE_NEWNET):
        action = "make a network namespace (it takes root, or unprivileged user namespaces)"
        _check(_libc.unshare(CLONE_NEWUSER | CLONE_NEWNET), action)
        try:
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self/uid_map").write_text(f"0 {user} 1")
            Path("/proc/self/gid_map").write_text(f"0 {group} 1")
        except PermissionError as error:
            raise BenchError(f"cannot {action}: {error}") from error
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    batch("ip", "link set lo up")


class Namespace:
    """A new network namespace, which lasts until it is closed and its processes have ended."""

    def __init__(self) -> None:
        self._home = _open_current()
        _check(_libc.unshare(CLONE_NEWNET), "make a network namespace")
        self._descriptor = _open_current()
        self._leave()
        self.path = f"/proc/{os.getpid()}/fd/{self._descriptor}"

    def enter(self) -> None:
        _check(_libc.setns(self._descriptor, CLONE_NEWNET), "enter a network namespace")

    def _leave(self) -> None:
        _check(_libc.setns(self._home, CLONE_NEWNET), "leave a network namespace")

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        self.enter()
        try:
            yield
        finally:
            self._leave()

    def close(self) -> None:
        os.close(self._descriptor)
        os.close(self._home)
