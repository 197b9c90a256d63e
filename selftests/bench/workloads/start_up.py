# SPDX-License-Identifier: MIT
"""A job that is all start-up: it joins, wraps a small model in DDP, reduces once and leaves.

Its lines are like those of the stand-in GPU's collectives program.
"""

import json
import sys
import time


def conclude(stage: str, start: float) -> float:
    ended = time.monotonic()
    print(json.dumps({"case": stage, "seconds": [ended - start], "ended": ended}), flush=True)
    return ended


def main() -> None:
    start = time.monotonic()
    # DDP would import the last two later. The default arguments in one would then keep the group
    # and its workers, which can abort a finalising Python.
    import torch
    import torch._dynamo
    import torch.distributed.nn

    start = conclude("imports", start)
    dist = torch.distributed
    dist.init_process_group("gloo")
    count, blocks = torch.ones(1), torch.ones(dist.get_world_size())
    if "--all-to-all" in sys.argv:
        dist.all_to_all_single(blocks.clone(), blocks)
    else:
        torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64))
    dist.all_reduce(count)
    if count.item() != dist.get_world_size():
        raise SystemExit(f"{count.item()} of {dist.get_world_size()} ranks were counted")
    dist.barrier()
    conclude("collectives", start)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
