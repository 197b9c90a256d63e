#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The kinds of parallelism, as the examples have them, and where mirrored values mislead."""

import functools
import sys
import tempfile
from pathlib import Path

from harness import ROOT, main, trainemu
from runs import record, report, run, script

EXAMPLES = ROOT / "examples" / "parallel"


def example(name, *arguments):
    return [sys.executable, EXAMPLES / f"{name}.py", "--steps", 5, *arguments]


def settings(**keys):
    return [f"--set=parallel.{key}={value}" for key, value in keys.items()]


@functools.cache
def shapes():
    folder = tempfile.TemporaryDirectory()
    options = "--world", 3, *settings(pp=3), "--out", folder.name
    trainemu("record", *options, "--", *example("pipeline"))
    return folder


def test_examples_place_their_groups_on_nodes():
    """They share a process, since PyTorch takes longer to import than they do to run."""
    command = script(f"""
        import runpy
        sys.path.insert(0, {str(EXAMPLES)!r})
        for words in "fsdp", "fsdp --shards 4", "tensor", "tensor --sequence", "context", "expert":
            sys.argv = [*words.split(), "--steps", "2"]
            runpy.run_path(f"{{sys.path[0]}}/{{sys.argv[0]}}.py")
    """)
    done = run(command, "--rank", 5, "--set", "cluster.ranks_per_node=4", world=8)
    # PyTorch 2.8 prints a line of its own for each group.
    losses = [float(line.split()[-1]) for line in done.stdout.splitlines() if " loss " in line]
    assert len(losses) == 12 and max(losses) < 10, losses
    places = {(op["ranks"], op["local"], op["sharers"]) for op in record("op")}
    assert {(4, 4, 0), (2, 1, 4), (8, 4, 1)} <= places, places


def test_a_middle_stage_waits_for_the_configured_ones():
    layout = settings(pp=6, micro_batches=8, forward="10ms", backward="20ms")
    run(example("pipeline"), "--rank", 3, *layout, "--replay", shapes().name, world=6)
    assert report()["step_ms"]["median"] > (8 + 4) * 30
    assert report()["pipeline"]["stage"] == 3 and not report()["pipeline"]["assumed"]
    assert ("recv", "replayed") in {(row["op"], row["values"]) for row in report()["invented"]}


def test_the_other_stages_can_be_measured_first():
    options = *settings(pp=2, micro_batches=8), "--replay", shapes().name, "--measure-stages"
    run(example("pipeline"), *options, world=2)
    assert not report()["pipeline"]["assumed"]
    assert {"forward", "backward"} < set(report()["config"]["peer 1"])


def test_two_real_stages_replay_only_what_the_peers_send():
    layout = settings(pp=4, micro_batches=8)
    done = run(example("pipeline"), "--rank", "1-2", *layout, "--replay", shapes().name)
    assert done.stdout.count("step 5") == 2


def test_three_dimensions_at_4096_ranks():
    layout = *settings(tp=8, pp=2, micro_batches=4), "--set=cluster.ranks_per_node=8"
    command = example("hybrid", "--tp", 8)
    done = run(command, "--rank", 4095, *layout, "--replay", shapes().name, world=4096)
    assert "step 5  loss" in done.stdout and "assumed to take as long" in done.stderr
    assert {op["ranks"] for op in record("op") if not op["sharers"]} == {8}


def test_shapes_that_only_a_peer_has_need_a_recording():
    done = run(example("pipeline"), "--rank", 1, *settings(pp=4, micro_batches=8), status=2)
    assert "recv_object_list()" in done.stderr and "trainemu record" in done.stderr


def test_a_recording_that_does_not_fit_is_refused():
    Path("two").mkdir()
    Path("two/rank-0.txt").write_text("trainemu recording 1\n")
    Path("two/config.ini").write_text("[cluster]\nworld = 2\n[parallel]\npp = 2\n")
    for folder, cause in {"two": "--set parallel.pp=3", "none": "trainemu record"}.items():
        assert cause in run(["true"], *settings(pp=4), "--replay", folder, status=2).stderr
    for layout, cause in {"schedule=interleaved": "and chunks", "tp=1": "rank-1.txt"}.items():
        options = "--rank", 1, *settings(pp=2), f"--set=parallel.{layout}", "--replay", "two"
        assert cause in run(["true"], *options, world=2, status=2).stderr
    Path("two/rank-0.txt").write_text("trainemu recording 2\n")
    assert "rank-0.txt is in format 2" in run(["true"], "--replay", "two", status=2).stderr


def test_overrides_and_recordings_that_do_nothing_are_pointed_out():
    for override, cause in {"4b:0=int32:1": "from 1", "4b=int32:1,2": "only 4"}.items():
        assert cause in run(["true"], "--override", f"all_reduce:{override}", status=2).stderr
    assert "was not used" in run(["true"], "--override", "all_reduce:4b=int32:1").stderr
    assert "nothing in" in trainemu("record", "--world", 2, "--out", "empty", "--", "true").stderr


def test_a_group_that_contradicts_the_layout_is_refused():
    command = script("""
        dist.init_process_group("gloo")
        dist.all_reduce(torch.ones(1), group=dist.new_group([0, 1, 2]))
    """)
    error = run(command, *settings(tp=4), world=8, status=2).stderr
    assert "all_reduce" in error and "parallel.tp" in error
    assert "parallel.tp" in run(["true"], *settings(tp=3), world=8, status=2).stderr


def test_what_mirroring_gets_wrong_is_overridden_or_explained():
    command = script("""
        dist.init_process_group("gloo")
        seeds = [{"seed": 7}]
        dist.broadcast_object_list(seeds, 0)
        assert seeds == [{"seed": 7}]
        votes = [torch.ones(3, dtype=torch.int32) for _ in range(3)]
        for vote in votes:
            dist.all_reduce(vote)
        assert [vote.tolist() for vote in votes] == [[4, 4, 4], [1, -2, 1], [4, 4, 4]]
        optimizer = idle_optimizer()
        for _ in range(8):
            dist.all_to_all_single(torch.empty(0), torch.ones(4000), [0] * 4, [4000, 0, 0, 0])
            optimizer.step()
        dist.destroy_process_group()
    """)
    run(command, "--rank", 2, "--override", "all_reduce:12b:2=int32:1,-2")
    assert not report()["trusted"] and "routing has collapsed" in str(report()["warnings"])


def test_a_checkpoint_of_identical_plans_is_explained():
    command = script("""
        import torch.distributed.checkpoint as checkpoint
        from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh
        weight = distribute_tensor(torch.ones(8), init_device_mesh("cpu", (4,)), [Shard(0)])
        checkpoint.save({"weight": weight}, checkpoint_id="saved")
    """)
    run(command, status=1)
    assert "distributed checkpoint failed" in str(report()["warnings"])


if __name__ == "__main__":
    main()
