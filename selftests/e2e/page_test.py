#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The reports' pages, as headless Chromium lays them out."""

import re
from itertools import pairwise, product
from pathlib import Path

from browser import browser
from harness import main, trainemu
from written import HOSTILE, MS, START, write_run, write_sweep

TRAP = '</title></svg></pre>"><img src=x onerror="window.ran=1"><script>window.ran=1</script>'
JOB = "--model", "gpt3-175b", "--gpu", "a100-80gb", "--world", 256, "--tp", 8, "--pp", 8
BATCH = "--global-batch", 64, "--micro-batch", 1
LEAST_CONTRAST = 4.5  # WCAG's, for small text
SHARE_OF_PARENT = """[(box.left - e.parentNode.getBoundingClientRect().left), box.width]
    .map(x => Math.round(100 * x / e.parentNode.getBoundingClientRect().width))"""


def opened(*folders, width=1200):
    trainemu("report", *folders, "--out", "page.html")
    browser().view(width)
    browser().open("page.html")
    return browser()


def change_at(ms, text):
    config = {"cluster": {"world": "4"}, "link": {"rate": "500mbit"}}
    return {"type": "link", "time": START + ms * MS, "change": text, "config": config}


def fault_at(ms, text):
    return {"type": "fault", "time": START + ms * MS, "text": text}


def all_kinds(text):
    """The arguments for a page of each kind, with `text` wherever a user can put it."""
    name = text.replace("/", "|")
    marks = [change_at(400, text), fault_at(600, text), {"type": "note", "text": text}]
    write_run(name, command=[text], extra=marks)
    write_run("plain")
    trainemu("predict", *JOB, *BATCH, "--set", f"model.name={text[:30]}", "--out", f"p{name}")
    write_sweep("scaling", {2: [100], 8: [125], 4096: [200], 16384: [400]})
    write_sweep("other", {2: [100], 4: [0]}, key=text.replace("=", ""), values=[text, f"{text}2"])
    return [name], [f"p{name}"], ["plain", name, f"p{name}"], ["scaling"], ["other"]


def test_a_step_is_drawn_to_scale():
    write_run("run")
    page = opened("run")
    assert page.each("h1", "e.innerText") == ["100 ms a step on 4 ranks trusted"]
    assert page.each(".lead", "e.innerText")[0].startswith("Compute is the bottleneck, at 80%")
    assert page.each(".split .bar > i", SHARE_OF_PARENT) == [[0, 50], [50, 30], [80, 20]]
    assert page.each(".track > i", f"[e.innerText, ...{SHARE_OF_PARENT}]") == [
        ["compute", 0, 80],
        ["waiting", 80, 20],
        ["all_reduce", 50, 50],
    ]
    row = page.each("table tr:nth-child(2) td", "e.innerText")
    assert row[:4] == ["all_reduce", "1 MiB", "251.7 Mbit/s", "20 ms"]
    estimates = page.each(".estimates", "e.innerText")[0]
    assert re.search(r"twice the bandwidth\s+\d.*\s+half the latency.*\s.*\s+perfect ov", estimates)
    # All that is worth ten seconds is on the first screen.
    assert max(page.each(".estimates, .timeline", "box.bottom")) < 600


def test_link_use_is_where_the_operation_is():
    write_run("run")
    bars = opened("run").each(
        "figure:nth-of-type(2) rect.operation",
        "['x', 'height'].map(a => parseFloat(e.getAttribute(a)))",
    )
    assert (bars[0][0], bars[-1][0]) == (50, 99.5)
    # The link needs 13 ms of the 50, and sending has half of the chart.
    assert all(abs(height - 50 * 13.4 / 50) < 0.5 for _, height in bars), bars


def test_changes_and_faults_are_marked_and_a_cut_record_is_partial():
    record = write_run("run", extra=[change_at(240, "rate 500mbit"), fault_at(810, "peer 3 died")])
    record.write_text(record.read_text()[:-20])
    page = opened("run")
    assert page.each(".badge", "e.innerText") == ["not trusted", "partial"]
    assert "ends early" in page.each(".warning", "e.innerText")[0]
    assert page.each(".marks li", "e.innerText") == [
        "At 190 ms: rate 500mbit",
        "At 760 ms: peer 3 died",
    ]
    places = page.each("figure:nth-of-type(3) .mark text", "parseFloat(e.getAttribute('x'))")
    assert places == [20, 80]


def test_the_scaling_curve_falls_from_the_ideal():
    write_sweep("sweep", {2: [100], 8: [125], 32: [200]})
    page = opened("sweep")
    chart = ".pair section:first-child"
    dots = page.each(f"{chart} circle", "['cx', 'cy'].map(a => parseFloat(e.getAttribute(a)))")
    assert sorted(dots) == [[0, 0], [50, 20], [100, 50]]
    assert page.each(f"{chart} .ideal", "['y1', 'y2'].map(a => parseFloat(e.getAttribute(a)))") == [
        [0, 0]
    ]
    assert len(page.each("details > article", "0")) == 3


def test_a_predicted_pipeline_fills_stage_by_stage():
    trainemu("predict", *JOB, *BATCH, "--out", "predicted")
    page = opened("predicted")
    starts = page.each(".track", "e.querySelector('.forward').offsetLeft")
    assert len(starts) == 8 and starts[0] == 0 and all(a < b for a, b in pairwise(starts))
    assert page.each(".split .bar > i", "e.className") == ["compute", "exposed", "bubble"]
    assert "no pipeline bubble" in page.each(".estimates", "e.innerText")[0]


def test_users_text_stays_text_and_nothing_is_fetched():
    for folders in all_kinds(TRAP):
        page = opened(*folders)
        assert not page.each("img, script, a, link, iframe", "e.outerHTML")
        assert page.evaluate("window.ran") is None
        requests = [event["request"]["url"] for event in page.seen("Network.requestWillBeSent")]
        assert requests == [Path("page.html").resolve().as_uri()]
        assert not page.seen("Log.entryAdded")
        assert folders == ["scaling"] or "<img src" in page.evaluate("document.body.innerText")
    write_run("controls", command=[HOSTILE])
    assert "\\u202e" in opened("controls").evaluate("document.body.innerText")


def luminance(colour):
    parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def check_colours(page, scheme):
    (paper,) = page.each("body", "getComputedStyle(e).backgroundColor")
    assert (luminance(paper) > 0.5) == (scheme == "light")
    colours = "[getComputedStyle(e).color, getComputedStyle(e).backgroundColor].join(';')"
    for pair in set(page.each("h1, p, span, td, th, dt, dd, li, summary, .track > i", colours)):
        ink, ground = pair.split(";")
        dark, light = sorted([luminance(ink), luminance(paper if "rgba" in ground else ground)])
        assert (light + 0.05) / (dark + 0.05) >= LEAST_CONTRAST, (scheme, pair)


def test_every_page_can_be_read_light_and_dark_wide_and_narrow():
    for folders in all_kinds("a-long-name-" * 12):
        page = opened(*folders)
        page.each("details", "e.open = true")
        for width, scheme in product((360, 1400), ("light", "dark")):
            page.view(width, scheme)
            check_colours(page, scheme)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, folders
            assert min(page.each(".bar, .track, svg", "box.width")) > 40, folders
            labels = "[...e.children].map(c => c.getBoundingClientRect()).filter(b => b.width)"
            for axis in page.each(".axis.x", f"{labels}.map(b => [b.left, b.right])"):
                assert len(axis) > 1 and all(a[1] < b[0] for a, b in pairwise(axis)), axis


if __name__ == "__main__":
    main()
