# SPDX-License-Identifier: MIT
"""Asks Perfetto's trace processor about a trace. The numbers are from its trace_processor.proto."""

import functools
import subprocess
from collections import defaultdict
from operator import length_hint
from pathlib import Path

from harness import ROOT

APPEND, FINALIZE, QUERY = 1, 2, 3
NULL, INTEGER, STRING = 1, 2, 4
FIXED64 = 1
PROBLEMS = "select name, value from stats where severity != 'info' and value > 0"


@functools.cache
def engine():
    install = ROOT / "scripts/install-perfetto", "python3", ROOT / "build/venv-perfetto"
    return subprocess.check_output(install, text=True).strip()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def take_varint(stream):
    byte = next(stream)
    return byte if byte < 128 else byte & 127 | take_varint(stream) << 7


def field(number, payload):
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def request(method, arguments=b""):
    return field(1, varint(2 << 3) + varint(method) + arguments)


def decode(message):
    """Return the values of each field, which are integers or bytes."""
    fields, stream = defaultdict(list), iter(message)
    while length_hint(stream):
        tag = take_varint(stream)
        value = 8 if tag & 7 == FIXED64 else take_varint(stream)
        fields[tag >> 3].append(bytes(next(stream) for _ in range(value)) if tag & 7 else value)
    return fields


def cells(batch):
    integers, strings = iter(b"".join(batch[2])), iter(b"".join(batch[5]).split(b"\0"))
    for kind in b"".join(batch[1]):
        assert kind in (NULL, INTEGER, STRING), "cast it to an integer"
        if kind == INTEGER:
            yield (take_varint(integers) + 2**63) % 2**64 - 2**63
        else:
            yield next(strings).decode() if kind == STRING else None


def query(trace, *questions):
    """Return the rows for each question, once the trace has loaded without a complaint."""
    requests = request(APPEND, field(101, Path(trace).read_bytes())) + request(FINALIZE)
    for sql in PROBLEMS, *questions:
        requests += request(QUERY, field(103, field(1, sql.encode())))
    node = "node", Path(__file__).with_suffix(".js"), engine()
    done = subprocess.run(node, input=requests, capture_output=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr[-2000:]

    answers, values = [], []
    for reply in map(decode, decode(done.stdout)[1]):
        for appended in map(decode, reply[201]):
            assert not appended[2], appended[2]
        for result in map(decode, reply[203]):
            assert not result[2], result[2]
            for batch in map(decode, result[3]):
                values += cells(batch)
                if batch[6] == [1]:
                    answers.append(list(zip(*[iter(values)] * len(result[1]), strict=True)))
                    values = []
    problems, *answers = answers
    assert not problems, problems
    return answers
