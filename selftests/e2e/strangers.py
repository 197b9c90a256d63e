# SPDX-License-Identifier: MIT
"""Another user of the host, who calls at the sockets of a test's own processes."""

import contextlib
import ipaddress
import os
import socket
import traceback
from pathlib import Path

from harness import SkipError

NOBODY = 65534
PATIENCE_S = 30
TCP_LISTEN = "0A"
UNIX_LISTEN = "00010000"


def _rows(pid, table, inode_column):
    """Those of a table in /proc/net that describe sockets of this process."""
    held = set()
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            held.add(os.readlink(path))
    path = Path(f"/proc/{pid}/net/{table}")
    lines = path.read_text(errors="replace").splitlines()[1:] if path.exists() else []
    rows = (line.split(maxsplit=inode_column + 1) for line in lines)
    return [row for row in rows if f"socket:[{row[inode_column]}]" in held]


def _address(text):
    host, port = text.split(":")
    words = (bytes.fromhex(host[at : at + 8])[::-1] for at in range(0, len(host), 8))
    return str(ipaddress.ip_address(b"".join(words))), int(port, 16)


def listeners(pid):
    """Where the process takes connections or datagrams over IP. All must be on loopback."""
    rows = [row for name in ("tcp", "tcp6") for row in _rows(pid, name, 9) if row[3] == TCP_LISTEN]
    found = [_address(row[1]) for row in rows + _rows(pid, "udp", 9) + _rows(pid, "udp6", 9)]
    assert all(ipaddress.ip_address(host).is_loopback for host, _ in found), found
    return found


def local_listeners(pid):
    """Its sockets in the abstract namespace, each with its type."""
    rows = [row for row in _rows(pid, "unix", 6) if row[3] == UNIX_LISTEN]
    return [("\0" + row[7][1:], int(row[4], 16)) for row in rows if row[7].startswith("@")]


def call(address, kind=socket.SOCK_STREAM, greeting=b""):
    caller = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET, kind)
    caller.settimeout(PATIENCE_S)
    caller.connect(address)
    if greeting:
        with contextlib.suppress(ConnectionError):
            caller.sendall(greeting)
    return caller


def is_turned_away(caller):
    """Whether the other end hangs up without a word."""
    try:
        return not caller.recv(1)
    except ConnectionResetError:
        return True
    except TimeoutError:
        return False


def need_root():
    if os.geteuid():
        raise SkipError("only root can be another user")


@contextlib.contextmanager
def stranger(visit):
    """Run visit() as nobody. The sockets that it returns stay open for the block."""
    ours, theirs = socket.socketpair()
    child = os.fork()
    if not child:
        try:
            ours.close()
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
            _held = visit()
            theirs.shutdown(socket.SHUT_WR)
            theirs.recv(1)
        except Exception:
            theirs.sendall(traceback.format_exc().encode())
        finally:
            os._exit(0)
    theirs.close()
    try:
        with ours, ours.makefile() as complaints:
            complaint = complaints.read()
            assert not complaint, complaint
            yield
            ours.shutdown(socket.SHUT_WR)
    finally:
        os.waitpid(child, 0)
