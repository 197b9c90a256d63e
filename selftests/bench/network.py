# SPDX-License-Identifier: MIT
"""A real network: a namespace per rank, joined by a bridge, with tbf at both ends of each link.

    rank:  eth0 [tbf] <------ veth ------> [tbf] portN  :bridge

With latency, a rank still receives that way, but sends through the delay line:

    rank:  tap0 [tbf] ----> delay_line ----> tap0  :bridge

Where the kernel has netem, that can delay what a port's tbf queues instead. Two bridges are joined
by a link like a rank's.
"""

import contextlib
import fcntl
import json
import os
import struct
import subprocess
from pathlib import Path

from common import BUILD, BenchError, Cluster
from namespace import Namespace, batch

FRAME_BYTES = 1514
MAX_OFFLOADED_FRAMES = 44  # 64 KiB
QUEUE = "limit 8mb"  # deep enough never to drop
SUBNET = "10.77.0"

TUNSETIFF = 0x400454CA
TUNSETOFFLOAD = 0x400454D0
IFF_TAP, IFF_NO_PI, IFF_VNET_HDR = 0x0002, 0x1000, 0x4000
TUN_F_CSUM, TUN_F_TSO4 = 0x01, 0x02


def address(rank: int) -> str:
    return f"{SUBNET}.{rank + 1}"


def _mac(rank: int) -> str:
    return f"02:00:00:00:00:{rank:02x}"


def _set(name: str, value: object) -> None:
    """Change a setting that belongs to the current namespace."""
    Path("/proc/sys/net/ipv4", name).write_text(str(value))


def keep_windows_while_idle() -> None:
    _set("tcp_slow_start_after_idle", 0)


class Network:
    """Builds the cluster's network; closing `resources` takes it down."""

    def __init__(self, cluster: Cluster, resources: contextlib.ExitStack, netem: bool) -> None:
        self.cluster = cluster
        self._resources = resources
        self._netem = netem
        self._has_taps = bool(cluster.latency_us) and not netem
        self._taps: list[int] = []  # the bridge's, then the ranks'
        self._delay_line: subprocess.Popen[bytes] | None = None
        self._switch = self._new_namespace()
        self.hosts = [self._new_namespace() for _ in range(cluster.world)]

        with self._switch.entered():
            self._build_switch()
        for rank, host in enumerate(self.hosts):
            with host.entered():
                self._build_host(rank)
        if self._has_taps:
            self._start_delay_line()

    def _new_namespace(self) -> Namespace:
        return self._resources.enter_context(contextlib.closing(Namespace()))

    def _shaper(self, device: str, rate: int) -> str:
        burst = self.cluster.burst
        return f"qdisc add dev {device} root handle 1: tbf rate {rate}mbit burst {burst} {QUEUE}"

    def _add_tap(self) -> None:
        try:
            tap = os.open("/dev/net/tun", os.O_RDWR)
        except OSError as error:
            raise BenchError(f"cases with latency need a TAP device: {error}") from error
        self._resources.callback(os.close, tap)
        flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR
        fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", b"tap0", flags))
        fcntl.ioctl(tap, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4)
        self._taps.append(tap)

    def _build_switch(self) -> None:
        batch("ip", "link add br0 up type bridge")
        if self.cluster.uplink_mbit:
            batch(
                "ip",
                "link add br1 up type bridge",
                "link add up0 up master br0 type veth peer name up1",
                "link set up1 up master br1",
            )
            batch("tc", *(self._shaper(end, self.cluster.uplink_mbit) for end in ("up0", "up1")))
        for rank, host in enumerate(self.hosts):
            port, peer = f"port{rank}", f"name eth0 address {_mac(rank)} netns {host.path}"
            bridge = f"br{self.cluster.switch_of(rank)}"
            batch("ip", f"link add {port} up master {bridge} type veth peer {peer}")
            batch("tc", self._shaper(port, self.cluster.mbit_of(rank)))
            if self._netem:
                delay = f"netem limit 100000 delay {self.cluster.latency_us}us"
                batch("tc", f"qdisc add dev {port} parent 1:1 {delay}")
            # With latency nothing enters by this port, so the bridge would never learn it.
            batch("bridge", f"fdb replace {_mac(rank)} dev {port} master static")
        if self._has_taps:
            self._add_tap()
            batch("ip", "link set tap0 up master br0")

    def _build_host(self, rank: int) -> None:
        cluster = self.cluster
        egress, windows = "eth0", ""
        keep_windows_while_idle()
        _set("tcp_no_metrics_save", 1)
        # Bounds the time that a control message waits behind another connection's data.
        _set("tcp_limit_output_bytes", cluster.burst)
        if cluster.latency_us:
            # Windows start open, as they are in a job that has been running for a while.
            windows = "initcwnd 3000 initrwnd 3000"
            _set("tcp_rmem", "4096 8388608 33554432")
            _set("tcp_wmem", "4096 4194304 4194304")
        if self._has_taps:
            self._add_tap()
            egress = "tap0"
            # Replies leave by another device than the one that packets arrive on.
            _set("conf/all/rp_filter", 0)
            _set("conf/eth0/rp_filter", 0)

        # tbf is slow at splitting packets, so they are kept well under its burst.
        frames = max(1, min(MAX_OFFLOADED_FRAMES, cluster.burst // 2 // FRAME_BYTES))
        batch(
            "ip",
            "link set lo up",
            "link set eth0 up",
            f"link set {egress} up gso_max_segs {frames}",
            f"address add {address(rank)}/32 dev eth0",
            f"route add {SUBNET}.0/24 dev {egress} src {address(rank)} congctl cubic {windows}",
            *(
                f"neighbour add {address(other)} lladdr {_mac(other)} dev {egress}"
                for other in range(cluster.world)
                if other != rank
            ),
        )
        batch("tc", self._shaper(egress, cluster.mbit_of(rank)))

    def _start_delay_line(self) -> None:
        arguments = [self.cluster.latency_us * 1000, *self._taps]
        self._delay_line = self._resources.enter_context(
            subprocess.Popen(
                [BUILD / "selftests/bench/delay_line", *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=self._taps,
            )
        )

    def stop_delay_line(self) -> float:
        """Return the mean time by which it delivered late, in microseconds."""
        if not self._delay_line:
            return 0
        output, _ = self._delay_line.communicate()
        if self._delay_line.returncode:
            raise BenchError("the delay line failed")
        totals = json.loads(output)
        return float(totals["late_ns"] / totals["frames"] / 1e3)

    def dropped_packets(self) -> int:
        """Count what the shapers and the TAP devices had no room for."""
        dropped = 0
        for namespace in (self._switch, *self.hosts):
            with namespace.entered():
                queues = json.loads(subprocess.check_output(["tc", "-json", "-stats", "qdisc"]))
                links = json.loads(subprocess.check_output(["ip", "-json", "-stats", "link"]))
            dropped += sum(queue["drops"] for queue in queues if queue["kind"] == "tbf")
            if namespace is not self._switch:
                taps = (link for link in links if link["ifname"] == "tap0")
                dropped += sum(tap["stats64"]["tx"]["dropped"] for tap in taps)
        return dropped
