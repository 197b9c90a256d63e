# SPDX-License-Identifier: MIT
"""Reads the manual: the Markdown pages, and the examples in each subcommand's help."""

import functools
import re
import shlex
import textwrap
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath

from harness import ROOT, trainemu

FENCED = re.compile(r"^```.*\n((?:.*\n)*?)```$", re.MULTILINE)
BLOCK = re.compile(r"^ {4}.*(?:\n+ {4}.*)*", re.MULTILINE)
EXAMPLES = re.compile(r"[Ee]xamples?:\n((?: +.*\n)+)")
ASSIGNMENT = re.compile(r"[A-Z_]+=.*", re.DOTALL)
# A block that begins otherwise is taken for output, and so fails if no command has printed it.
COMMAND = re.compile(
    r"(\$ |[A-Z_]+=|(build|examples|scripts|selftests)/\S+( |$)|(trainemu|python3?|torchrun|eval"
    r"|export|make|sudo|cc|git|cd|man|watch|pip|apt|apt-get)( |$))"
)


@dataclass(frozen=True)
class Item:
    """A command, with the lines shown below it after a `$`; or a block of `ini` or `output`."""

    page: str
    kind: str
    text: str
    shown: tuple[str, ...] = ()


def markdown_files():
    return [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def markdown(path):
    """Its text, with fenced blocks turned into indented ones."""
    return FENCED.sub(lambda found: textwrap.indent(found[1], "    "), path.read_text())


def prose(path):
    return BLOCK.sub("", markdown(path))


def code_spans(text):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", text)]


def table(path, heading):
    """The rows of the table whose first line begins so, as lists of cells."""
    for is_table, lines in groupby(prose(path).splitlines(), lambda line: line.startswith("|")):
        head, *rows = lines
        if is_table and head.startswith(heading):
            return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows[1:]]
    raise AssertionError(f'{path} has no table that begins "{heading}"')


def items_of(page, block):
    block = textwrap.dedent(block).strip("\n")
    if re.match(r"(;.*\n)*\[[a-z]", block):
        return [Item(page, "ini", block)]
    if not COMMAND.match(block):
        return [Item(page, "output", block)]
    block = re.sub(r" *\\\n *", " ", block)
    if block.startswith("$ "):
        parts = (part.splitlines() for part in re.split(r"(?m)^\$ ", block)[1:])
        return [Item(page, "command", command, tuple(shown)) for command, *shown in parts]
    lines = (re.sub(r"(^| +)# .*", "", line) for line in block.splitlines())
    return [Item(page, "command", line) for line in lines if line]


@functools.cache
def helps():
    """By subcommand. The command's own is under the empty name."""
    overview = trainemu("--help").stdout
    names = re.findall(r"^  ([a-z]+)  ", overview, re.MULTILINE)
    return {"": overview} | {name: trainemu(name, "--help").stdout for name in names}


@functools.cache
def pages():
    """Each page's blocks, which are lists of items."""
    found = {
        str(path.relative_to(ROOT)): BLOCK.findall(markdown(path)) for path in markdown_files()
    }
    found |= {f"{name} --help".strip(): EXAMPLES.findall(text) for name, text in helps().items()}
    return {page: [items_of(page, block) for block in blocks] for page, blocks in found.items()}


def calls_in(command):
    """The words of each program that a command line starts, without the variables before it."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=";&|")
    lexer.whitespace_split = True
    calls = [call for inner in re.findall(r"\$\((.*?)\)", command) for call in calls_in(inner)]
    for is_operator, group in groupby(lexer, lambda word: word in ("&&", "||", "|", ";", "&")):
        words = list(group)
        while words and ASSIGNMENT.fullmatch(words[0]):
            del words[0]
        if words and not is_operator:
            calls.append(words)
    return calls


def arguments_of(program, command):
    """For each call of it, also behind sudo or the like, the words that are its own."""
    for words in calls_in(command):
        names = [PurePath(word).name for word in words]
        if names[0] == program or (names[0] in ("sudo", "watch", "srun") and program in names):
            own = words[names.index(program) + 1 :]
            yield own[: own.index("--")] if "--" in own else own
