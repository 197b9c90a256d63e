#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""What the manual says of itself and of the sources: links, keys, paths and dependencies."""

import json
import re
from pathlib import Path, PurePath

from harness import ROOT, main, trainemu
from manual import code_spans, markdown, markdown_files, prose, table

ARCHITECTURE = ROOT / "docs/architecture.md"
PARTS = "libemu", "kmod", "daemon", "shim", "cli"


def sources():
    return [path for part in PARTS for path in sorted((ROOT / part).rglob("*.[ch]"))]


def anchors(path):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(path):
    targets = re.findall(r"\]\(([^)\s]+)\)", prose(path))
    for name, _, anchor in (target.partition("#") for target in targets if "://" not in target):
        yield (path.parent / name).resolve() if name else path, anchor


def test_links_lead_somewhere():
    broken = [
        f"{path.name}: {target.name}#{anchor}"
        for path in (*markdown_files(), *ROOT.glob("selftests/*/README.md"))
        for target, anchor in links(path)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, broken


def test_each_page_can_be_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for path in reached:
        reached += {target for target, _ in links(path)} & set(markdown_files()) - set(reached)
    assert set(reached) == set(markdown_files()), set(markdown_files()) - set(reached)


def test_no_block_is_stuck_to_a_paragraph():
    """Markdown would show it as a part of that."""
    for path in markdown_files():
        stuck = re.findall(r"^[^\s#].*\n {4}.*", markdown(path), re.MULTILINE)
        assert not stuck, (path, stuck)


def documented_keys():
    """Their defaults by section and key; None where a row does not give one for each key."""
    found, section = {}, ""
    for sections, keys, defaults, *_ in table(ROOT / "docs/configuration.md", "| Section | Key"):
        section = re.match(r"`\[(\w+)", sections)[1] if sections else section
        names, values = code_spans(keys), code_spans(defaults)
        values = values * len(names) if len(values) == 1 else values or [None] * len(names)
        found |= {(section, name): value for name, value in zip(names, values, strict=True)}
    return {key: value for key, value in found.items() if key[0] != "at"}


def test_each_key_is_listed_with_its_default():
    options = (ROOT / "libemu/config_table.c").read_text()
    keys, documented = set(re.findall(r'\{ "(\w+)", "(\w+)",', options)), documented_keys()
    assert keys == set(documented), keys ^ set(documented)
    config = json.loads(trainemu("check", "--world", 2, "--json").stdout)
    for section, values in config.items():
        for key, value in values.items():
            assert documented[section, key] in (value, None), (section, key, value)


def test_paths_exist():
    folders = "|".join((*PARTS, "conf", "examples", "scripts", "selftests", "docs"))
    spans = {span for path in markdown_files() for span in code_spans(prose(path))}
    paths = {span.split()[0] for span in spans if re.match(f"({folders})/", span)}
    missing = [path for path in paths if not list(ROOT.glob(path))]
    assert paths and not missing, missing


def test_the_guide_to_extending_names_what_exists():
    guide = prose(ARCHITECTURE).partition("## Extending it")[2]
    spans = code_spans(guide)
    names = {
        span.removesuffix("()") for span in spans if re.fullmatch(r"(\w+ )?\w+_\w+|\w+\(\)", span)
    }
    text = "".join(path.read_text() for path in sources())
    missing = [name for name in names if not re.search(rf"\b{name}\b", text)]
    assert names and not missing, missing


def test_folders_use_only_what_they_may():
    rules = {
        folder: [folder, *code_spans(may_use)]
        for folders, _, may_use in table(ARCHITECTURE, "| Folder |")
        for folder in code_spans(folders)
    }
    forbidden = []
    for path in sources():
        name = str(path.relative_to(ROOT))
        allowed = rules[max((folder for folder in rules if name.startswith(folder)), key=len)]
        forbidden += [
            f"{name}: {header}"
            for header in re.findall(r'#include "(.+/.+)"', path.read_text())
            if not any(header.startswith(rule) or PurePath(header).match(rule) for rule in allowed)
        ]
    assert not forbidden, forbidden


def test_a_sweep_in_a_newer_format_is_refused_by_name():
    trainemu("sweep", "--print", "--vary", "cluster.world=2", "--out", "sweep", "--", "true")
    plan = Path("sweep/sweep.json")
    plan.write_text(json.dumps(json.loads(plan.read_text()) | {"format": 99}))
    refusal = trainemu("sweep", "--merge", "--out", "sweep", status=2).stderr
    assert "sweep.json: it is in format 99" in refusal


if __name__ == "__main__":
    main()
