#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The virtual NIC under the usual tools, and clusters on the kernel engine."""

import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

from clusters import cluster, peers_namespace, show
from harness import TRAINEMU, main, trainemu
from runs import eventually, report

NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
# The build may lie in a folder that only root can enter.
KEEP_ACCESS = "--inh-caps=+dac_override --ambient-caps=+dac_override"


def sh(command, status=0):
    done = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
    assert done.returncode == status, done
    return done.stdout + done.stderr


def as_nobody(words, status=0):
    return sh(f"{NOBODY} {KEEP_ACCESS} {TRAINEMU} {words}", status)


def links():
    return {link["ifname"]: link for link in json.loads(sh("ip -s -d -j link"))}


def nothing_is_left():
    return "trainemu" not in sh("ip link; ip route show table all")


def knock(address):
    """A peer that has no socket there refuses, which takes a packet each way."""
    with socket.socket() as own:
        own.settimeout(20)
        try:
            own.connect((address, 9))
        except ConnectionRefusedError:
            return
    raise AssertionError("it was answered")


def test_ip_link_add_makes_both_ends():
    sh("ip netns add node && ip link add eth9 netns node mtu 9000 type trainemu")
    assert links()["trainemu-p0"]["mtu"] == 9000
    assert "NO-CARRIER" in sh("ip -n node link set eth9 up && ip -n node link show eth9")
    assert "LOWER_UP" in sh("ip link set trainemu-p0 up && ip -n node link show eth9")
    assert "exists" in sh("ip link add eth9 netns node type trainemu", 2)
    assert "MTU is out of range" in sh("ip link add eth8 mtu 3 type trainemu", 2)
    sh("ip netns del node")
    eventually(nothing_is_left)


def test_offloads_are_on_and_big_tcp_can_be():
    sh("ip link add eth9 type trainemu && ip link set eth9 gso_max_size 400000 gro_max_size 400000")
    features = sh("ethtool -k eth9; ip link del eth9")
    for name in ("tcp-segmentation", "generic-segmentation", "generic-receive"):
        assert f"{name}-offload: on" in features


def test_the_usual_tools_see_a_cluster_of_16384():
    with cluster("--rate", "40gbit", "--set", "link.mtu=9000", world=16384):
        nic = show()["nic"]
        assert set(links()) == {"lo", nic["name"]}
        assert "Speed: 40000Mb/s" in sh(f"ethtool {nic['name']}")
        trainemu("link", "set", "rate", "2.5gbit")
        assert "Speed: 2500Mb/s" in sh(f"ethtool {nic['name']}")
        capture = [
            "tcpdump",
            "-Z",
            "root",
            "-n",
            "-c",
            "2",
            "--immediate-mode",
            "-i",
            nic["name"],
            "tcp",
        ]
        with subprocess.Popen(
            capture, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as tcpdump:
            while "listening" not in (line := tcpdump.stderr.readline()):
                assert line
            knock(nic["last_peer"])
            assert f"{nic['last_peer']}.9 > {nic['address']}" in tcpdump.stdout.read()
        link = links()[nic["name"]]
        assert link["mtu"] == 9000
        assert link["stats64"]["tx"]["packets"] and link["stats64"]["rx"]["bytes"]
    assert nothing_is_left()
    assert (report()["engine"], report()["mode"]) == ("kernel", "packet")


def test_link_set_reaches_the_nic_for_those_peers_alone():
    with cluster():
        nic = show()["nic"]
        trainemu("link", "set", "--peer", "3", "loss", "100%")
        knock(nic["first_peer"])
        with socket.socket(type=socket.SOCK_DGRAM) as own:
            own.sendto(b"", (nic["last_peer"], 9))
        assert show()["nic"]["lost"] == 1
        trainemu("link", "set", "--peer", "3", "--after", "1s", "loss", "auto")
        os.kill(daemon := show()["pid"], signal.SIGSTOP)
        knock(nic["last_peer"])
        os.kill(daemon, signal.SIGCONT)


def test_a_prefix_that_collides_is_refused():
    sh("ip route add blackhole 10.1.2.0/24 table 77 && ip route add blackhole 198.18.0.0/24")
    up = ("up", "--world", 300, "--prefix")
    assert "route to 10.1.2.0/24" in trainemu(*up, "10.1.0.0/16", status=2).stderr
    assert "too small" in trainemu(*up, "10.2.0.0/24", status=2).stderr
    assert "not like" in trainemu(*up, "10.2.0/16", status=2).stderr
    with cluster(), cluster(out="other"):
        assert show()["nic"]["address"] == "198.18.2.1"
    sh("ip route del 198.18.0.0/24 && ip route add blackhole 198.0.0.0/8")
    assert "--prefix" in trainemu("up", "--world", 2, status=2).stderr
    sh("ip route del 198.0.0.0/8 && ip route del 10.1.2.0/24 table 77")
    assert nothing_is_left()


def test_a_rule_that_diverts_the_peers_is_refused():
    sh("ip route add default dev lo table 77 && ip rule add table 77")
    done = trainemu("up", "--world", 2, status=None)
    sh("ip rule del table 77 && ip route flush table 77")
    assert done.returncode == 2 and "ip rule" in done.stderr
    assert nothing_is_left()


def test_the_peers_can_reach_only_the_real_rank():
    with cluster():
        status = show()
        routes = json.loads(sh(f"nsenter --net={peers_namespace()} ip -4 -j route show table all"))
        assert [route["dst"] for route in routes if route["dev"] != "lo"] == [
            status["nic"]["address"]
        ]


def test_a_killed_daemon_leaves_no_route():
    with cluster():
        os.kill(show()["pid"], signal.SIGKILL)
        eventually(nothing_is_left)
        eventually(Path("out/report.json").exists)


def test_only_root_and_its_guest_have_a_say():
    assert "only root" in as_nobody("run --world 2 --engine kernel true", 2)
    assert "user engine" in as_nobody("run --world 2 true")
    with cluster():
        assert "another user's" in as_nobody("link set rate 1kbit", 1)
        port = re.search("MASTER_PORT='(.*)'", trainemu("env").stdout)[1]
        wait_for_store = f"timeout 3 bash -c 'cat </dev/tcp/127.0.0.1/{port}'"
        sh(wait_for_store, 124)
        sh(f"{NOBODY} {wait_for_store}")
    with cluster("--user", "65534", out="other"):
        as_nobody("link set rate 1kbit")
        assert show()["config"]["link"]["rate"] == "1kbit"


def test_under_sudo_the_files_are_the_users():
    os.chmod(".", 0o777)
    trainemu("up", "--world", 2, "--out", "out", env={"SUDO_UID": "65534", "SUDO_GID": "65534"})
    as_nobody("down")
    assert {path.stat().st_uid for path in Path("out").iterdir()} == {65534}
    assert report()["engine"] == "kernel"


def doctor(preparation):
    command = f"{preparation}; {TRAINEMU} doctor --python false"
    return sh(f"unshare -m sh -c '{command}'", 1)


def test_doctor_explains_the_module():
    assert "so runs use the kernel engine" in doctor("true")
    Path("version").write_text("0.0.1\n")
    assert "module is version 0.0.1" in doctor("mount --bind version /sys/module/trainemu/version")
    Path("efi/efivars").mkdir(parents=True)
    Path("efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c").write_bytes(b"\6\0\0\0\1")
    hidden = "mount -t tmpfs none /sys/module/trainemu; mount -t tmpfs none /lib/modules"
    advice = doctor(f"mount --bind . /sys/firmware; {hidden}")
    assert "mokutil" in advice
    assert f"linux-headers-{os.uname().release}" in advice


if __name__ == "__main__":
    main()
