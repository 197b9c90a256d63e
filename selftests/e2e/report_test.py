# SPDX-License-Identifier: MIT
"""trainemu report, on records that the tests write."""

import json
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path

from harness import main, trainemu
from written import HOSTILE, MIB, MS, START, report, write_run, write_sweep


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
    assert "modelled" not in summary and "perfect overlap 80 ms (-20%)" in summary
    files = sorted(path.name for path in Path("run").iterdir())
    assert files == ["record.jsonl", "report.html", "report.json", "trace.json"]


def test_estimates_follow_the_model():
    """The all-reduce takes 13 ms at 1gbit, so at 200mbit it outlasts the 30 ms that hide it."""

    def takes(rate, latency):
        cluster = "--world", 4, "--rate", rate, "--latency", latency, "--library", "gloo"
        options = "--set=cluster.host_delay=0", "--op", "all_reduce", "--size", "1MiB", "--json"
        return 1e3 * json.loads(trainemu("collective", *cluster, *options).stdout)["time_s"]

    for name, rate, latency, doubled, halved in (
        ("bandwidth", "100mbit", "24us", "200mbit", "12us"),
        ("latency", "10gbit", "40ms", "20gbit", "20ms"),
    ):
        time = round(takes(rate, latency))
        config = {"cluster": {"world": "4"}, "link": {"rate": rate, "latency": latency}}
        write_run(name, length=time + 50, lasts=time, wait=time - 30, config=config)
        summary, result = report(name)
        assert result["bottleneck"]["limit"] == name
        assert result["bottleneck"]["sentence"] in summary and "all_reduce among 4" in summary
        expected = {
            "as_is": time + 50,
            "twice_bandwidth": 50 + takes(doubled, latency),
            "half_latency": 50 + takes(rate, halved),
            "perfect_overlap": time,
        }
        estimates = {key: value for key, value in result["estimates_ms"].items() if value}
        assert estimates.keys() == expected.keys()
        assert all(abs(estimates[key] - expected[key]) < 1 for key in expected), estimates
        assert abs(result["operations"][0]["exposed_per_step_ms"] - (time - 30)) < 0.001


def test_a_changed_link_gets_no_estimate_of_links():
    config = {"cluster": {"world": "4"}, "link": {"rate": "2gbit"}}
    change = {"type": "link", "time": START + 500 * MS, "change": "rate 2gbit", "config": config}
    write_run("run", extra=[change])
    estimates = report("run")[1]["estimates_ms"]
    assert (estimates["twice_bandwidth"], estimates["perfect_overlap"]) == (None, 80)


def test_newer_reports_and_predictions_are_refused():
    write_run("run")
    Path("pred").mkdir()
    for path in Path("run/report.json"), Path("pred/prediction.json"):
        path.write_text('{"format": 7, "version": "9.0"}')
        error = trainemu("report", path.parent, status=2).stderr
        assert f"{path}: it is in format 7, from trainemu 9.0" in error
        assert not (path.parent / "report.html").exists()


def test_out_writes_only_a_page_and_replaces_only_one():
    record = write_run("run")
    before = record.read_bytes()
    for _ in range(2):
        assert "page.html" in trainemu("report", "run", "--out", "page.html").stdout
    assert "100 ms a step" in Path("page.html").read_text()
    assert "only a page" in trainemu("report", "run", "--out", record, status=2).stderr
    assert record.read_bytes() == before and list(Path("run").iterdir()) == [record]
    assert "cannot write" in trainemu("report", "run", "run", "--out=no/page", status=125).stderr
    Path("run/comparison.html").mkdir()
    assert "--out" in trainemu("report", "run", "run").stderr


def test_a_prediction_is_kept_and_reported():
    job = "--model", "llama3-8b", "--gpu", "h100", "--world", 64, "--global-batch", 64
    job += "--zero", 3, "--micro-batch", 1, "--recompute", "none", "--latency", "20us"

    def predict(*options):
        return json.loads(trainemu("predict", *job, *options, "--json").stdout)

    answer = predict("--rate", "100gbit", "--set=link.transport=rdma", "--out", "pred")
    kept = json.loads(Path("pred/prediction.json").read_text())
    assert answer.items() <= kept.items()
    faster = predict("--rate", "200gbit", "--set=link.transport=rdma")
    assert answer["estimates_s"]["twice_bandwidth"] == faster["step_s"] < 0.8 * answer["step_s"]
    assert answer["bottleneck"]["limit"] == "bandwidth"
    assert answer["bottleneck"]["sentence"] in trainemu("report", "pred").stdout
    assert "all_gather" in Page("pred").text
    assert "not empty" in trainemu("predict", *job, "--out", "pred", status=2).stderr

    for key in "timeline", "events", "config", "summary", "step_s", "estimates_s":
        for wrong in None, -1, 1e308, "<u>", [[1, "<u>"]], {"stages": [1], "<u>": {"<u>": "<u>"}}:
            Path("pred/prediction.json").write_text(json.dumps(kept | {key: wrong}))
            trainemu("report", "pred", status=2 if key == "step_s" else 0)
            assert "u" not in Page("pred").tags


def test_a_predicted_straggler_is_not_taken_for_communication():
    job = "predict", "--model=llama3-8b", "--gpu=h100", "--world=64", "--global-batch=128", "--json"
    job += "--micro-batch=1", "--zero=1"
    plain = json.loads(trainemu(*job).stdout)
    late = json.loads(trainemu(*job, "--set=peer.3.delay=2s").stdout)
    assert late["bottleneck"]["limit"] == "late_ranks"
    assert late["estimates_s"]["no_late_ranks"] == plain["step_s"]
    assert late["estimates_s"]["perfect_overlap"] > 0.95 * late["step_s"]


def test_a_sweep_gives_its_scaling_efficiency():
    write_sweep("weak", {2: [100, 300, 110], 8: [220] * 3, 32: [440, None, 0]})
    lines = [" ".join(line.split()) for line in trainemu("report", "weak").stdout.splitlines()]
    assert [line.split(" yes")[0] for line in lines[1:4]] == [
        "110 ms 100%",
        "220 ms 50%",
        "440 ms 25%",
    ]
    assert "at worst 25%, with cluster.world=32" in lines[5]
    assert "1 gave no step and 1 are pending" in lines[6]
    assert "Weak scaling is assumed" in Page("weak").text
    write_sweep("strong", {8: [100], 2: [200]}, samples=64)
    assert "at worst 50%, with cluster.world=8" in trainemu("report", "strong").stdout
    write_sweep("better", {2: [200], 4: [100]})
    assert "at worst 200%, with cluster.world=4" in trainemu("report", "better").stdout
    assert "reported alone" in trainemu("report", "weak", "strong", status=2).stderr


def test_a_crowded_step_keeps_the_page_small():
    operation = {"type": "op", "op": "send", "ranks": 4, "root": 1}
    starts = range(START + 200 * MS, START + 300 * MS, 5000)
    extra = [
        operation | {"bytes": start % 99991, "group": start % 37, "start": start, "end": start + MS}
        for start in starts
    ]
    write_run("run", steps=3, extra=extra)
    report("run")
    assert Page("run").tags.count("i") > 1000
    assert Path("run/report.html").stat().st_size < 5_000_000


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
        "empty": "it is empty",
        "foreign": "not a record",
        "folder": "Is a directory",
    }.items():
        error = trainemu("report", folder, status=2).stderr
        assert f"{folder}/record.jsonl: " in error and cause in error, error
        assert not Path(folder, "report.json").exists()
    assert "it is a file" in trainemu("report", "newer/record.jsonl", status=2).stderr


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
    assert page.text.count("<script>alert('x')</script> \"&amp;\"") == 4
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
    assert Path("run/report.html").stat().st_size < 500_000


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
    page = Path("a/comparison.html").read_text()
    assert "1.50 times as long. One of them is not trusted. Their compute differs" in page
    assert "the step would take about 130 ms" in page
    write_run("d", config={"cluster": {"world": "4"}, "compression": {"bits": "4"}})
    assert "compression.bits: 0 | 4" in trainemu("report", "a", "d").stdout
    error = trainemu("report", "a", "x", "y", status=2).stderr
    assert "x/record.jsonl" in error and "y/record.jsonl" in error


def test_usage():
    assert "Example:" in trainemu("report", "--help").stdout
    assert "folder" in trainemu("report", status=2).stderr
    assert "--hlep" in trainemu("report", "--hlep", status=2).stderr


if __name__ == "__main__":
    main()
