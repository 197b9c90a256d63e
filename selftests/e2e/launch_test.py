#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The ways in which people start a job."""

import shutil
from pathlib import Path

from harness import SkipError, main
from runs import processes, run, script

COUNT = """
count = torch.ones(1)
dist.all_reduce(count)
print(f"rank {dist.get_rank()} of {dist.get_world_size()} counts {count.item():g}", *sys.argv[1:])
dist.destroy_process_group()
"""
PLAIN = 'dist.init_process_group("gloo")' + COUNT


def joins(command, *options, rank=0, **more):
    done = run(command, "--rank", rank, *options, world=16, **more)
    assert f"rank {rank} of 16 counts 16" in done.stdout, done.stdout + done.stderr
    return done


def refused(command, cause):
    done = run(command, world=16, status=2, timeout=60)
    assert cause in done.stderr, done.stderr
    assert "counts" not in done.stdout
    assert not processes()


def torchrun(options):
    return ["torchrun", *options.split(), script(PLAIN)[-1]]


def test_torchrun():
    joins(torchrun(""))


def test_torchrun_standalone_as_another_rank():
    joins(torchrun("--standalone --nnodes 1 --nproc_per_node=1"), rank=5)


def test_torchrun_from_a_cluster_script():
    options = "--nnodes=4 --node_rank 2 --rdzv-backend c10d --rdzv_endpoint head.invalid:29500"
    done = joins([*torchrun(options), "--nnodes", "9"])
    assert "counts 16 --nnodes 9" in done.stdout, "the script's own arguments were changed"


def test_torchrun_in_a_shell_script():
    command = " ".join(torchrun("--master-addr $MASTER_ADDR"))
    Path("job.sh").write_text(f"export MASTER_ADDR=head.invalid PET_NNODES=8\n{command} | cat\n")
    joins(["bash", "job.sh"])


def test_accelerate():
    if not shutil.which("accelerate"):
        raise SkipError("accelerate is not installed")
    script("from accelerate import Accelerator\nAccelerator()" + COUNT)
    joins(["accelerate", "launch", "job.py"])


def test_a_script_with_its_own_store_address_and_interface():
    source = """
os.environ.update(GLOO_SOCKET_IFNAME="eth7,eth8", TORCHELASTIC_USE_AGENT_STORE="False")
dist.init_process_group("gloo", "tcp://head.invalid:23456", rank=0, world_size=16)"""
    joins(script(source + COUNT))


def test_a_second_initialisation_and_a_second_job():
    python, name = script(PLAIN + PLAIN)
    done = joins(["sh", "-c", f"{python} {name} && {python} {name}"])
    assert done.stdout.count("counts 16") == 4


def spawning(processes_wanted, world):
    return script(f"""
        def work(rank):
            os.environ.update(MASTER_ADDR="localhost", MASTER_PORT="12355")
            dist.init_process_group("gloo", rank=rank, world_size={world})
            time.sleep({processes_wanted - 1} * 60)
            exec({COUNT!r})
        if __name__ == "__main__":
            torch.multiprocessing.spawn(work, nprocs={processes_wanted})
    """)


def test_spawning_one_process():
    joins(spawning(1, 16))


def test_spawning_several_is_refused():
    refused(spawning(2, 16), "mp.spawn needs nprocs=1")


def test_another_world_is_refused():
    refused(spawning(1, 1), "default group has size 1, but the world has 16")


def test_more_workers_than_real_ranks_are_refused():
    refused(["sh", "-c", " ".join(torchrun("--nproc-per-node 2"))], "--rank")


def test_a_file_store_is_refused():
    source = 'dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=0, world_size=16)'
    refused(script(source + COUNT), 'not "file://"')


if __name__ == "__main__":
    main()
