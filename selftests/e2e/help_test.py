#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""--help and --version, and the man pages that are made from them and from the manual."""

import re
import subprocess

from harness import BUILD, ROOT, TRAINEMU, main, trainemu

FLAG = r"(?<![\w-])--[a-z][a-z-]*"


def subcommands():
    names = re.findall(r"^  ([a-z]+)  ", trainemu("--help").stdout, re.MULTILINE)
    assert {"run", "collective", "doctor"} < set(names)
    return {name: trainemu(name, "--help").stdout for name in names}


def daemon(*words):
    command = [f"{TRAINEMU}d", *words]
    return subprocess.run(command, input="", capture_output=True, text=True, check=False)


def page(name):
    """Its text, less the escapes for fonts and signs."""
    roff = (BUILD / "share/man" / f"man{name[-1]}" / name).read_text()
    for escape, text in {r"\-": "-", r"\(aq": "'", r"\(dq": '"', r"\e": "\\"}.items():
        roff = roff.replace(escape, text)
    return re.sub(r"\\f[BR]|\\&", "", roff)


def test_both_programs_tell_their_version():
    version = re.search('PACKAGE_VERSION="(.*)"', (ROOT / "conf/dkms.conf").read_text())[1]
    assert trainemu("--version").stdout == f"trainemu {version}\n"
    assert daemon("--version").stdout == f"trainemud {version}\n"
    assert daemon("--help").stdout.startswith("Usage: trainemud")
    assert daemon().returncode == daemon("--world").returncode == 2


def test_help_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        for name in subcommands():
            done = subprocess.run(
                [TRAINEMU, name, "--help"], stdout=full, stderr=subprocess.PIPE, check=False
            )
            assert done.returncode == 125 and b"cannot write" in done.stderr, name


def test_each_subcommand_has_an_example_with_flags_that_it_knows():
    helps = subcommands()
    for name, text in helps.items():
        assert text.startswith(f"Usage: trainemu {name}")
        parts = re.split(r"^Examples?:\n", text, flags=re.MULTILINE)
        assert len(parts) == 2, f"{name} has no example"
        own = re.findall(rf"trainemu {name}\b(.*)", parts[1].replace("\\\n", ""))
        assert own, f"{name}'s example is of something else"
        known = re.findall(FLAG, parts[0] + (helps["run"] if name == "sweep" else ""))
        for line in own:
            assert set(re.findall(FLAG, line.split(" -- ")[0])) <= set(known), line


def test_the_programs_pages_have_all_of_their_help():
    sections = page("trainemu.1").split("\n.SS trainemu ")
    texts = {section.split()[0]: section for section in sections[1:]}
    pairs = [(text, texts[name]) for name, text in subcommands().items()]
    pairs += [(trainemu("--help").stdout, sections[0])]
    pairs += [(daemon("--help").stdout, page("trainemud.8"))]
    for text, section in pairs:
        words = re.sub(r"^\.[A-Za-z]{2}\b.*", "", section, flags=re.MULTILINE).split()
        assert " ".join(text.removeprefix("Usage:").split()) in " ".join(words), text
    assert "\n.TP\n--set SECTION.KEY=VALUE\nany setting" in texts["run"]
    assert "\n.TP\n--engine auto|kernel|user\nwhat moves" in texts["run"]


def test_the_configurations_page_has_every_key_and_no_markdown():
    text = page("trainemu.ini.5")
    documented = {
        f"{section}.{key}"
        for section, body in re.findall(r"\n\.SS \[(\w+)(.*?)(?=\n\.S[SH])", text, re.DOTALL)
        for tag in re.findall(r"\n\.TP\n(.*)", body.split("\n.PP")[0])
        for key in tag.split(", ")
        if section != "at"
    }
    keys = {line.split()[0] for line in trainemu("--complete", "keys").stdout.splitlines()}
    assert "link.rate" in keys and documented == keys, documented ^ keys
    assert not re.search(r"`|\]\(|\*\*|^[|#]", text, re.MULTILINE)


if __name__ == "__main__":
    main()
