#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""trainemu predict, for one strategy."""

import json
from itertools import pairwise
from math import isclose
from pathlib import Path

from harness import ROOT, main, trainemu
from predictions import GPT3, ask, predict, refusal

HYBRID = f"{GPT3} --tp 8 --pp 8 --zero 0"
# No rule but those of dividing can fail.
ROOMY = "--gpu h100 --set gpu.memory=1000000GiB --world 8 --global-batch 8 --micro-batch 1"


def test_the_figures_agree_with_each_other():
    found = predict(f"{HYBRID} --tokens 300B --price 2")
    step_s, stages = found["step_s"], found["stages"]
    assert (found["dp"], len(stages)) == (2, 8)
    assert isclose(found["tokens_per_s"], 128 * 2048 / step_s, rel_tol=1e-6)
    assert isclose(found["days"] * 86400 * found["tokens_per_s"], 300e9, rel_tol=1e-6)
    assert isclose(found["cost"], found["days"] * 24 * 128 * 2, rel_tol=1e-6)
    flops = 6 * found["model"]["parameters"] + 12 * 96 * 12288 * 2048
    assert isclose(found["mfu"], flops * found["tokens_per_s"] / 128 / 312e12, rel_tol=1e-4)
    for device in found, *stages:
        assert isclose(sum(device["activity_s"].values()), step_s, rel_tol=1e-5)
        assert isclose(sum(device["memory"].values()), device["memory_bytes"], abs_tol=5)
    assert found["memory_bytes"] == max(stage["memory_bytes"] for stage in stages)
    assert f"{step_s:.2f} s" in ask("predict", HYBRID).stdout


def test_the_presets_have_their_published_sizes():
    published = {"gpt3-175b": 175, "llama3-8b": 8.03, "llama3-70b": 70.6, "llama3-405b": 406}
    published |= {"mixtral-8x7b": 46.7, "qwen3-30b-a3b": 30.5, "t5-11b": 11.3, "bert-large": 0.335}
    published |= {"llama2-7b": 6.74, "gpt2-345m": 0.355, "t5-large": 0.738}
    published |= {"turing-530b": 530, "megatron-1t": 1008}
    assert set(published) == {path.stem for path in ROOT.glob("conf/models/*.ini")}
    for name, billions in published.items():
        found = predict(f"{ROOMY} --model {name.upper()}")
        assert isclose(found["model"]["parameters"], billions * 1e9, rel_tol=0.006), name


def test_each_gpu_and_stack_has_all_of_its_spellings():
    for kind in "gpu", "stack":
        for path in ROOT.glob(f"conf/{kind}s/*.ini"):
            spelled = path.stem.upper().replace("-", " ")
            found = predict(f"{ROOMY} --model gpt2-345m --{kind} '{spelled}'")
            assert found[kind] == path.resolve().stem


def test_a_model_is_the_same_as_preset_ini_and_config_json():
    mixtral = {"model_type": "mixtral", "hidden_size": 4096, "intermediate_size": 14336}
    mixtral |= {"num_hidden_layers": 32, "num_attention_heads": 32, "num_key_value_heads": 8}
    mixtral |= {"num_local_experts": 8, "num_experts_per_tok": 2, "vocab_size": 32000}
    mixtral |= {"max_position_embeddings": 32768, "tie_word_embeddings": False, "head_dim": None}
    gpt2 = {"model_type": "gpt2", "n_embd": 1024, "n_layer": 24, "n_head": 16, "n_inner": None}
    gpt2 |= {"n_positions": 1024, "vocab_size": 50304}
    t5 = {"model_type": "t5", "d_model": 1024, "d_kv": 128, "d_ff": 65536, "num_heads": 128}
    t5 |= {"num_layers": 24, "n_positions": 512, "vocab_size": 32128, "is_encoder_decoder": True}
    for name, config in ("mixtral-8x7b", mixtral), ("gpt2-345m", gpt2), ("t5-11b", t5):
        Path("config.json").write_text(json.dumps(config), encoding="utf-8-sig")
        preset = predict(f"{ROOMY} --model {name}")
        keys = (f"{k} = {v}\n" for k, v in preset["model"].items() if k != "parameters")
        Path("mine.ini").write_text("[Model]\n" + "".join(keys))
        for path in "config.json", ".", "mine.ini":
            assert predict(f"{ROOMY} --model {path}")["step_s"] == preset["step_s"], (name, path)


def test_a_faulty_model_is_refused_by_its_cause():
    for name, text, cause in (
        ("a.ini", "[model]\nlayers = 2\nhiden = 8", 'line 3: [model] has no key "hiden"; did you'),
        ("a.ini", "[model]\nlayers = 2\nlayers = 3", "layers is given twice"),
        ("a.ini", "[model]\nlayers = 2\nhidden = 8\nheads = 2", "seq_len is missing"),
        ("a.ini", "[link]\nrate = 1gbit", "expected [model]"),
        ("a.json", '{"n_layer": 2', "no JSON object"),
        ("a.json", '{"n_layer": -2}', '"n_layer"'),
        ("a.json", '{"name": "package"}', "no transformer"),
        ("a.json", '{"kv_lora_rank": 512}', "latent attention"),
    ):
        Path(name).write_text(text)
        assert cause in refusal(f"{ROOMY} --model {name}"), text
    assert 'did you mean "gpt3-175b"' in refusal(f"{ROOMY} --model gpt3-157b")


def test_a_broken_rule_is_named_with_its_amount():
    for words, cause in {
        "--tp 8 --pp 3": "tp * cp * pp = 24 does not divide world = 128: 8 left over",
        "--tp 8 --pp 8 --dp 4": "= 256, but the world has 128",
        "--tp 64": "tp = 64 does not divide heads = 96: 32 left over",
        "--tp 2 --pp 64": "pp = 64 does not divide layers = 96: 32 left over",
        "--tp 8 --pp 8 --micro-batch 3": "= 6 does not divide global_batch = 128: 2 left over",
        "--tp 8 --pp 8 --chunks 2 --global-batch 20": "micro-batches = 10: 2 left over",
        "--tp 8 --cp 2 --seq-len 2050": "seq_len = 2050: 2 left over",
        "--tp 8 --ep 2": "no experts",
        "--tp 8 --pp 8 --precision fp8": "has no fp8",
        "--tp 8 --pp 2 --zero 0": "GiB too much (rule: memory)",
        "--swap 1 --zero 0": "too much (rule: host memory)",
        "--tp 0": "--tp must be from 1",
        "--recompute some": "expected none, selective",
    }.items():
        assert cause in refusal(f"{GPT3} {words}"), words


def test_what_is_left_open_is_the_least_that_fits():
    roomy, tight = predict(f"{GPT3} --tp 8 --pp 16"), predict(HYBRID)
    assert (roomy["recompute"], roomy["zero"], tight["recompute"]) == ("none", 0, "selective")
    assert predict(f"{HYBRID} --zero auto")["zero"] == 1
    assert "too much" in refusal(f"{HYBRID} --recompute none")
    tuned = predict(HYBRID.replace("--micro-batch 1", ""))
    assert tuned["chunks"] > 1 and tuned["step_s"] < tight["step_s"]


def test_each_kind_of_parallelism_shows_as_its_own_activity():
    job = f"{ROOMY} --model mixtral-8x7b --overlap off"
    kinds = {"tensor": "--tp", "context": "--cp", "expert": "--ep", "pipeline": "--pp"}
    for kind, flag in (kinds | {"swap": "--set gpu.host_memory=2048GiB --swap"}).items():
        activities = predict(f"{job} {flag} {1 if kind == 'swap' else 2}")["activity_s"]
        assert [other for other in [*kinds, "swap"] if activities[other]] == [kind]
    plain = predict(job)
    assert predict(f"{job} --precision fp8")["step_s"] < 0.9 * plain["step_s"]
    assert predict(f"{job} --overlap on")["exposed_s"] < 0.5 * plain["exposed_s"]
    assert predict(f"{job} --ep 8")["memory"]["weights"] < 0.2 * plain["memory"]["weights"]


def test_a_collective_takes_what_the_emulators_model_says():
    cluster = "--world 16 --fabric ethernet-10g --set cluster.ranks_per_node=4"
    found = predict(f"{cluster} --model gpt2-345m --gpu a100 --global-batch 16")
    (event,) = (event for event in found["events"] if event["activity"] == "data")
    words = f"{cluster} --fabric nvlink-a100 --library nccl --op all_reduce --json"
    alone = json.loads(ask("collective", f"{words} --size {event['bytes']}b").stdout)
    assert isclose(event["time_s"], alone["time_s"], rel_tol=0.02)


def test_fabrics_and_what_ifs_hold():
    job = "--model gpt2-345m --gpu a100 --world 64 --global-batch 64 --fabric ethernet-10g"
    job += " --set cluster.ranks_per_node=1"
    plain = predict(job)

    def ratio(setting, activity):
        return predict(f"{job} {setting}")["activity_s"][activity] / plain["activity_s"][activity]

    assert isclose(ratio("--rate 5gbit", "data"), 2, rel_tol=0.05)
    assert isclose(ratio("--set peer.37.rate=5gbit", "data"), 2, rel_tol=0.05)
    assert isclose(ratio("--set peer.37.slowdown=1.5", "compute"), 1.5, rel_tol=1e-6)
    assert ratio("--set compression.bits=4", "data") < 0.5
    assert ratio("--set wan.sites=2 --set wan.rate=1gbit", "data") > 5
    for setting in "peer.37.delay=30ms", "stragglers.scale=30ms":
        assert predict(f"{job} --set {setting}")["step_s"] > plain["step_s"] + 0.029


def test_groups_carry_what_they_must_and_where_they_lie():
    events = predict(f"{ROOMY} --model qwen3-30b-a3b --tp 4 --ep 2")["events"]
    gathers = {e["bytes"] for e in events if (e["activity"], e["name"]) == ("tensor", "all_gather")}
    assert gathers == {4096 * 2048 * 2, 8 * 4096 * 2048 * 2}
    job = f"{ROOMY} --model llama3-8b --world 16 --cp 2 --pp 4 --fabric roce-100g"
    near, far = (predict(f"{job} --set parallel.order={o}") for o in ("cp-dp-pp", "cp-pp-dp"))
    assert far["activity_s"]["data"] > 3 * near["activity_s"]["data"]
    job = f"{ROOMY} --model llama3-8b --world 64 --global-batch 64 --rate 1gbit"
    found = predict(f"{job} --pipelined-updates on")
    wire_s = sum(e["count"] * e["time_s"] for e in found["events"] if e["activity"] == "data")
    assert isclose(found["step_s"], wire_s, rel_tol=1e-3)


def test_the_node_is_the_gpus_unless_one_is_asked_for():
    def node(words):
        return predict(f"{ROOMY} --model bert-large {words}")["config"]["node"]["rate"]

    assert node("--fabric infiniband-hdr") == node("") == "3600gbit"
    assert node("--fabric pcie-4") == "252gbit"


def test_the_timeline_keeps_the_pipelines_order():
    step_s = predict(f"{HYBRID} --timeline t.json")["step_s"]
    spans = [e for e in json.loads(Path("t.json").read_text())["traceEvents"] if e["ph"] == "X"]
    assert isclose(max(e["ts"] + e["dur"] for e in spans), step_s * 1e6, rel_tol=1e-6)
    passes = [e for e in spans if "micro_batch" in e["args"]]
    assert len(passes) == 2 * 8 * 64
    at = {(e["args"]["micro_batch"], e["name"], e["tid"]): e for e in passes}
    way = [("forward", n) for n in range(1, 9)] + [("backward", n) for n in range(8, 0, -1)]
    for batch in range(64):
        for first, then in pairwise(at[batch, verb, track] for verb, track in way):
            assert first["ts"] + first["dur"] <= then["ts"] + 0.001
    assert "cannot write" in refusal(f"{HYBRID} --timeline missing/t.json")


def test_a_timeline_goes_through_a_link():
    Path("link").symlink_to("t.json")
    predict(f"{HYBRID} --timeline link")
    assert Path("link").is_symlink() and json.loads(Path("t.json").read_text())["traceEvents"]


def test_answers_beyond_the_validated_range_are_marked():
    assert predict(HYBRID)["validated"]
    for words, cause in {
        "--world 4096": "up to 3072 GPUs",
        "--seq-len 4096": "up to sequences of 2048",
        "--cp 2": "not been validated with: cp",
        "--stack megatron-core": "megatron-core has not been validated",
        "--gpu h100 --stack megatron-lm": "not been validated on the GPU h100",
        "--set gpu.tflops=500": "a100-80gb has not been validated",
        "--gpu h200": "h200 has not been validated",
    }.items():
        found = predict(f"{HYBRID} {words}")
        assert not found["validated"] and cause in str(found["warnings"]), words
        assert cause in ask("predict", f"{HYBRID} {words}").stdout


def test_the_smallest_and_the_largest_cluster_get_answers():
    alone = predict("--model bert-large --gpu a10 --world 1 --global-batch 8")
    assert (alone["world"], alone["exposed_s"]) == (1, 0)
    largest = "--model megatron-1t --gpu h100 --world 131072 --tp 8 --pp 64 --micro-batch 1"
    assert predict(f"{largest} --global-batch 1073741824")["step_s"] > 1e4
    assert "over a year" in refusal(f"{largest} --global-batch 1073741824 --rate 1mbit")
    assert "Usage: trainemu predict" in trainemu("predict", "--help").stdout


if __name__ == "__main__":
    main()
