# SPDX-License-Identifier: MIT
"""trainemu report, on records that the tests write."""

import json
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path

from harness import main, trainemu

MS = 1_000_000
MIB = 1 << 20
START = 5_000 * MS
HOSTILE = "<script>alert('x')</script> \"&amp;\" \x1b[2J\x9b\u202e %s%n é\nnext"


def step_lines(time, length, stall):
    """A step whose last 50 ms are an all-reduce, of which it waits for 20."""
    end = time + length * MS
    cpu = (end - START) // 2
    yield {
        "type": "op",
        "op": "all_reduce",
        "group": 0,
        "ranks": 4,
        "bytes": MIB,
        "width": 4,
        "issue": end - 50 * MS,
        "start": end - 50 * MS,
        "end": end,
        "sent": 3000,
        "received": 2000,
        "stall": stall * MS,
        "cpu": cpu,
    }
    yield {"type": "wait", "start": end - 20 * MS, "end": end}
    yield {"type": "update", "time": end, "cpu": cpu, "optimizer": 0}


def write_run(folder, *, steps=10, length=100, stall=0, extra=(), **run):
    config = {"cluster": {"world": "4"}, "link": {"rate": "1gbit", "latency": "25us"}}
    first = {"type": "run", "format": 1, "version": "0.1.0", "engine": "user", "rank": 0}
    lines = [first | {"command": ["python", "train.py"], "config": config, "start": START} | run]
    lines.append({"type": "process", "pid": 1, "torch": "2.9.0"})
    for step in range(steps):
        lines += step_lines(START + step * length * MS, length, stall)
    lines += extra
    usage = {"peak_bytes": 512 * MIB, "scratch_bytes": MIB}
    lines.append({"type": "usage", "daemon_cpu": 250 * MS, "daemon_peak_bytes": 9 * MIB} | usage)
    end = START + steps * length * MS
    lines.append({"type": "exit", "time": end, "status": 0, "reason": "exited"})
    Path(folder).mkdir()
    record = Path(folder, "record.jsonl")
    record.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return record


def report(folder):
    summary = trainemu("report", folder).stdout
    return summary, json.loads(Path(folder, "report.json").read_text(encoding="utf-8"))


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(Path(folder, "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def test_json():
    write_run("run")
    _, result = report("run")
    assert (result["format"], result["world"], result["engine"]) == (1, 4, "user")
    assert (result["trusted"], result["partial"], result["warnings"]) == (True, False, [])
    assert result["step_ms"] == dict.fromkeys(
        ["median", "mean", "min", "max", "p10", "p90"], 100
    ) | {"stdev": 0}
    assert result["split_ms"] == {"compute": 50, "overlapped": 30, "exposed": 20}
    steps = result["steps"]
    assert (steps["method"], steps["total"], steps["steady"]) == ("optimizer", 10, 8)
    assert (result["bytes"]["sent"], result["bytes"]["received_per_step"]) == (30000, 2000)
    assert (result["rank"]["cpu_cores"], result["rank"]["peak_memory_bytes"]) == (0.5, 512 * MIB)
    assert result["daemon"] == {"cpu_s": 0.25, "peak_memory_bytes": 9 * MIB}
    assert (result["command"], result["torch"]) == (["python", "train.py"], "2.9.0")
    assert result["exit"] == {"status": 0, "reason": "exited"}
    checked = trainemu("check", "--world", 4, "--rate", "1gbit", "--latency", "25us", "--json")
    assert result["config"] == json.loads(checked.stdout)


def test_summary():
    write_run("run")
    summary, _ = report("run")
    for words in (
        "4 ranks, 1gbit, 25us",
        "100 ms median",
        "compute 50 ms (50%), overlapped 30 ms (30%), exposed 20 ms (20%)",
        "8 steady after 2 of warm-up, found by the optimiser's updates",
        "2.930 KiB sent",
        "0.50 CPU cores, 512 MiB peak memory",
        "trusted    yes",
    ):
        assert words in summary, summary
    assert "modelled" not in summary
    files = sorted(path.name for path in Path("run").iterdir())
    assert files == ["record.jsonl", "report.html", "report.json", "trace.json"]


def test_operations_and_invented_values():
    gather = {"type": "op", "op": "all_gather", "group": 1, "ranks": 2, "bytes": 1000}
    broadcast = gather | {"op": "broadcast", "invented": "kept"}
    span = {"start": START, "end": START + MS}
    write_run("run", extra=[gather | span, broadcast | span, broadcast | span])
    summary, result = report("run")
    rows = [
        (r["op"], r["count"], r["median_ms"], r["bus_bits_per_s"]) for r in result["operations"]
    ]
    assert rows == [
        ("all_reduce", 10, 50, 8 * MIB * 1.5 * 20),
        ("broadcast", 2, 1, 8e6),
        ("all_gather", 1, 1, 4e6),
    ]
    assert result["invented"] == [{"op": "broadcast", "values": "kept", "count": 2}]
    assert "2 x broadcast (kept)" in summary


def test_slow_host_gets_a_modelled_step():
    # The link needs 13 ms for the all-reduce, so that all of it would hide behind compute.
    write_run("run", stall=37)
    summary, result = report("run")
    assert not result["trusted"]
    assert (result["modelled_step_ms"], result["host_effect_ms"]) == (80, 20)
    assert "slower link" in result["warnings"][0]
    assert "modelled   80 ms" in summary and "trusted    NO" in summary


def test_run_without_operations():
    write_run("run", steps=0)
    summary, result = report("run")
    assert result["step_ms"] is None and result["split_ms"] is None and not result["trusted"]
    assert "init_process_group" in summary
    assert "No steps" in Page("run").text


def test_cut_record_is_partial():
    record = write_run("run")
    text = record.read_text()
    record.write_text(text[: text.rindex('"update"')])
    summary, result = report("run")
    assert result["partial"] and result["exit"] is None and result["steps"]["total"] == 9
    assert "partial" in summary


def test_unreadable_records():
    write_run("newer", format=2, version="9.0")
    write_run("empty").write_text("")
    write_run("foreign").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    Path("folder/record.jsonl").mkdir(parents=True)
    for folder, cause in {
        "missing": "No such file",
        "newer": "format 2, from trainemu 9.0",
        "newer/record.jsonl": "give the folder",
        "empty": "it is empty",
        "foreign": "not a record",
        "folder": "Is a directory",
    }.items():
        error = trainemu("report", folder, status=2).stderr
        assert f"{folder}/record.jsonl: " in error and cause in error, error
        assert not Path(folder, "report.json").exists()


def test_existing_json_is_kept():
    write_run("run")
    Path("run/report.json").write_text("[1]")
    assert report("run")[1] == [1]


def test_failed_write_leaves_no_draft():
    write_run("run")
    Path("run/report.html").mkdir()
    done = trainemu("report", "run", status=125)
    assert "run/report.html: cannot write it" in done.stderr and "100 ms median" in done.stdout
    assert not list(Path("run").glob(".*"))


def test_users_text_stays_text():
    folder = "<b>\x1b[31m"
    note = {"type": "note", "text": HOSTILE}
    record = write_run(folder, command=[HOSTILE, "BYTES"], engine=HOSTILE, extra=[note])
    record.write_bytes(record.read_bytes().replace(b"BYTES", b"\xff\xed\xa0\x80\xc3"))
    summary, result = report(folder)
    assert result["command"] == [HOSTILE, "\ufffd" * 5] and result["warnings"] == [HOSTILE]

    page = Page(folder)
    assert not {"script", "b"} & set(page.tags)
    assert page.text.count("<script>alert('x')</script> \"&amp;\"") == 3
    table = trainemu("report", folder, folder).stdout
    error = trainemu("report", HOSTILE, status=2).stderr
    for text in (summary, table, error, page.text):
        assert text.replace("\n", "").isprintable() and "\nnext" not in text, text


def test_page_is_self_contained_and_small():
    write_run("run", steps=5000)
    report("run")
    page = Page("run")
    assert not {"src", "href"} & page.attributes
    assert "100 ms a step" in page.text and "all_reduce" in page.text and "rect" in page.tags
    assert Path("run/report.html").stat().st_size < 100_000


def test_trace():
    pending = {"type": "op", "op": "recv", "ranks": 4, "bytes": 8, "start": START + 60 * MS}
    write_run("run", extra=[pending])
    report("run")
    events = json.loads(Path("run/trace.json").read_text())["traceEvents"]
    slices = sorted((e["tid"], e["ts"], e["dur"], e["name"]) for e in events if e["ph"] == "X")
    names = [name for *_, name in slices]
    counts = {name: names.count(name) for name in names}
    assert counts == {"warm-up": 1, "step": 8, "wait": 10, "all_reduce": 10, "recv": 1}
    assert slices[0][1:] == (5_100_000, 100_000, "warm-up")
    for (track, start, length, _), (next_track, next_start, *_) in pairwise(slices):
        assert track != next_track or start + length <= next_start


def test_comparison():
    write_run("a")
    write_run("b", length=150, stall=37)
    write_run("c", steps=0)
    rows = [" ".join(row.split()) for row in trainemu("report", *"abc").stdout.splitlines()]
    assert rows[:4] == [
        "world link step exposed relative trusted run",
        "4 1gbit, 25us 100 ms 20 ms 1.000x yes a",
        "4 1gbit, 25us 150 ms 20 ms 1.500x NO b (modelled step: 130 ms)",
        "4 1gbit, 25us - - - NO c",
    ]
    error = trainemu("report", "a", "x", "y", status=2).stderr
    assert "x/record.jsonl" in error and "y/record.jsonl" in error


def test_usage():
    assert "Example:" in trainemu("report", "--help").stdout
    assert "folder" in trainemu("report", status=2).stderr
    assert "--hlep" in trainemu("report", "--hlep", status=2).stderr


if __name__ == "__main__":
    main()
