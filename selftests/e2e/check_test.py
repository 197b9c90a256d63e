#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""trainemu check, and with it the cluster flags of every subcommand."""

import json
import subprocess
from pathlib import Path

from harness import ROOT, TRAINEMU, main, trainemu

EXAMPLE = ROOT / "examples" / "cluster.ini"


def resolved(*arguments):
    done = trainemu("check", "--json", *arguments)
    assert done.stderr.count("\n") == done.stderr.count("this host should hold"), done.stderr
    return json.loads(done.stdout)


def errors(*arguments):
    done = trainemu("check", *arguments, status=2)
    assert not done.stdout, done.stdout
    return [line.removeprefix("trainemu: ") for line in done.stderr.splitlines()]


def test_defaults():
    config = resolved("--world", 64)
    for section, keys in {
        "cluster": {"world": "64", "ranks_per_node": "1", "host_delay": "auto"},
        "link": {
            "rate": "25gbit",
            "latency": "12us",
            "mtu": "1500",
            "framing": "ethernet",
            "burst": "0",
            "window": "tcp",
            "queue": "32MiB",
            "jitter": "0",
            "loss": "0",
            "seed": "1",
            "mode": "auto",
            "thinning": "auto",
        },
        "node": {"rate": "3600gbit", "latency": "1us"},
        "parallel": {
            **dict.fromkeys(["tp", "cp", "ep", "pp", "micro_batches", "tensors"], "1"),
            **dict.fromkeys(["forward", "backward"], "auto"),
            "order": "tp-cp-ep-dp-pp",
            "schedule": "1f1b",
            "chunks": "2",
        },
    }.items():
        assert keys.items() <= config[section].items()


def test_precedence_holds_in_any_order():
    Path("job.ini").write_text("[link]\nrate = 2gbit\n")
    layers = []
    for layer, rate in [
        ("--fabric=ethernet-1g", "1gbit"),
        ("--config=job.ini", "2gbit"),
        ("--rate=3gbit", "3gbit"),
        ("--set=link.rate=4gbit", "4gbit"),
    ]:
        layers.append(layer)
        for order in layers, layers[::-1]:
            link = resolved("--world", 2, *order)["link"]
            assert (link["rate"], link["latency"]) == (rate, "50us"), order


def test_set_takes_one_rank_out_of_a_range():
    config = resolved("-c", EXAMPLE, "--set", "peer.10.delay=0")
    assert {name: keys["delay"] for name, keys in config.items() if "delay" in keys} == {
        "peer 8-9": "1500us",
        "peer 10": "0",
        "peer 11-15": "1500us",
        "peer 17": "30ms",
    }


def test_equal_values_have_one_spelling():
    one = resolved("--world=8", "--rate=2.5Gbit", "--latency=.025ms", "--set=link.burst=1024k")
    two = resolved("--world=08", "--rate=25e8bit", "--latency=25usec", "--set=LINK.Burst=1MiB")
    assert one == two


def test_both_outputs_read_back():
    flags = ["-c", EXAMPLE, "--set", "cluster.host_delay=7.5us", "--set", "link.burst=1.5k"]
    config = resolved(*flags)
    Path("printed.ini").write_text(trainemu("check", *flags).stdout)
    assert resolved("-c", "printed.ini") == config
    settings = [
        f"--set={section}.{key}={value}"
        for section, keys in config.items()
        for key, value in keys.items()
    ]
    assert resolved(*settings) == config


def test_the_example_as_windows_saves_it():
    text = "".join(f"\t{line.upper()}\r\n" for line in EXAMPLE.read_text().splitlines())
    for encoding in "utf-8-sig", "utf-16":
        Path("job.ini").write_bytes(text.encode(encoding))
        assert resolved("-c", "job.ini") == resolved("-c", EXAMPLE), encoding


def test_a_file_from_a_pipe():
    printed = subprocess.check_output(
        [TRAINEMU, "check", "--json", "-c", "/dev/stdin"], input=EXAMPLE.read_bytes()
    )
    assert json.loads(printed) == resolved("-c", EXAMPLE)


def test_every_preset_has_the_rate_in_its_name():
    names = [path.stem for path in (ROOT / "conf" / "fabrics").glob("ethernet-*.ini")]
    assert names
    for name in names:
        link = resolved("--world", 2, "--fabric", name.upper())["link"]
        assert link["rate"] == name.removeprefix("ethernet-") + "bit"


def test_errors_of_every_layer_come_in_one_run():
    Path("job.ini").write_text(
        "[cluster]\nworld = 64\n[link]\nlatncy = 5us\n[peer 70]\ndelay = 1ms\n"
    )
    flags = "--fabric ethernt-100g -c job.ini --rate 400Gbps --set link.mtu=90000 --set mtu"
    assert [line.partition(" known: ")[0] for line in errors(*flags.split())] == [
        '--fabric: unknown preset "ethernt-100g"; did you mean "ethernet-100g"?',
        'job.ini:4: unknown key "latncy" in [link]; did you mean "latency"?',
        '--rate: rate "400Gbps" is ambiguous; '
        "write 400gbit for bits, or 3200gbit for bytes as in tc",
        '--set link.mtu: mtu "90000" is out of range (576 to 65535)',
        "--set mtu: expected SECTION.KEY=VALUE, such as link.mtu=9000",
        "job.ini:5: peer 70 is outside ranks 0 to 63 of world = 64 (job.ini:2)",
    ]


def test_a_missing_file_is_not_also_a_missing_world():
    assert errors("-c", "job.ini") == ["job.ini: cannot read it: No such file or directory"]


def test_wrong_command_lines():
    for arguments, message in [
        ("--wrold 8", "unknown option --wrold; did you mean --world?"),
        ("--gpus=8", "unknown option --gpus; see trainemu check --help"),
        ("-x", "unknown option -x; see trainemu check --help"),
        ("--world", "--world needs a value"),
        ("--json=yes", "--json takes no value"),
        ("job.ini", 'unexpected argument "job.ini"; a file is given with -c FILE'),
        ("", "the number of ranks is missing; give --world N, or world = N in [cluster]"),
    ]:
        assert errors(*arguments.split()) == [message], arguments


def test_the_example_in_the_help_works():
    example = trainemu("check", "--help").stdout.splitlines()[-1]
    assert resolved(*example.partition(">")[0].split()[2:])["link"]["mtu"] == "9000"


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [TRAINEMU, "check", "--world", "2"], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert done.returncode == 125
    assert b"No space left" in done.stderr


def test_it_says_which_kind_of_answer_this_host_can_give():
    slow, fast = (trainemu("check", "--world", 2, "--rate", r).stderr for r in ("1mbit", "100tbit"))
    assert "a measured step" in slow and "thinned" not in slow
    assert "a modelled one" in fast and "thinned" in fast


if __name__ == "__main__":
    main()
