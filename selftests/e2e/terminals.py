# SPDX-License-Identifier: MIT
"""Runs trainemu on a pseudo-terminal."""

import contextlib
import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios

from harness import TRAINEMU

COLOUR = re.compile(r"\x1b\[\d+m")


class Terminal:
    def __init__(self, arguments, env, rows, columns):
        self.fd, self.inner = os.openpty()
        self.bytes = b""
        self.resize(rows, columns)
        self.process = subprocess.Popen(
            [TRAINEMU, *map(str, arguments)],
            env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | env,
            stdin=self.inner,
            stdout=self.inner,
            stderr=self.inner,
            start_new_session=True,
            preexec_fn=self.take_control,  # noqa: PLW1509
        )

    @staticmethod
    def take_control():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    @property
    def text(self):
        return self.bytes.decode(errors="replace").replace("\r\n", "\n")

    def resize(self, rows, columns):
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def read(self, seconds):
        ready = select.select([self.fd], [], [], seconds)[0]
        if ready:
            self.bytes += os.read(self.fd, 65536)
        return ready

    def read_until(self, condition):
        for _ in range(1200):
            if condition():
                return
            self.read(0.1)
        raise AssertionError(f"it never happened:\n{self.text[-2000:]!r}")

    def finish(self):
        """Return the exit status, when all has been read."""
        self.read_until(lambda: self.process.poll() is not None)
        while self.read(0.1):
            pass
        assert "Sanitizer" not in self.text and "runtime error:" not in self.text, self.text
        return self.process.returncode


@contextlib.contextmanager
def terminal(*arguments, env=None, rows=24, columns=200):
    opened = Terminal(arguments, env or {}, rows, columns)
    try:
        yield opened
    finally:
        opened.process.kill()
        opened.process.wait()
        os.close(opened.fd)
        os.close(opened.inner)


def on_terminal(*arguments, status=0, **options):
    with terminal(*arguments, **options) as opened:
        assert opened.finish() == status, opened.text
        return opened.text
