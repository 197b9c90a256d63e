# SPDX-License-Identifier: MIT
"""Checks what NCCL's calls give in a world of 5. Arguments select among the checks."""

import struct
import sys
from array import array
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_void_p, create_string_buffer
from dataclasses import replace

import libnccl as nccl
from libnccl import LEFT, RANK, RIGHT, WORLD, Capture, Op, Type

INT = Type.int32
WIDTH = 4
# No multiple of 16 bytes, so that all blocks but the first are unaligned.
COUNT = 1001
UNTOUCHED = -1
MIB = 1 << 20
SLOTS, SLOT_COUNT = 32, 16384
SIMULATION_MAGIC = 0x74685283

comm = nccl.connect()


class Ints:
    """Numbers on the GPU, and after them one that nothing may write."""

    def __init__(self, values: Iterable[int]) -> None:
        data = array("i", [*values, UNTOUCHED])
        self.count = len(data) - 1
        self.at = nccl.upload(data.tobytes())

    def block(self, index: int) -> int:
        return self.at + index * COUNT * WIDTH

    def write(self, values: Iterable[int]) -> None:
        nccl.write(self.at, array("i", values).tobytes())

    def expect(self, wanted: Iterable[int]) -> None:
        values = array("i", nccl.read(self.at, (self.count + 1) * WIDTH))
        for index, (got, value) in enumerate(zip(values, [*wanted, UNTOUCHED], strict=True)):
            assert got == value, f"element {index} of {self.count} is {got}, not {value}"


def ramp(count: int = COUNT, first: int = 1) -> list[int]:
    return list(range(first, first + count))


def blank(count: int = COUNT) -> Ints:
    return Ints([UNTOUCHED] * count)


def times(factor: int, values: Iterable[int]) -> list[int]:
    return [factor * value for value in values]


OWN_BLOCK = ramp(first=1 + RANK * COUNT)


def check_graphs() -> None:
    """The first of these is the shim's first use of the GPU, and each outgrows its scratch."""
    graphs = []
    for mode in Capture:
        values, gathered = Ints(ramp()), blank(COUNT * WORLD)
        large, graph = (3 + 2 * mode) * MIB, c_void_p()
        unread = nccl.made("cudaMalloc", large)
        nccl.call("cudaStreamBeginCapture", comm.stream, mode)
        comm.run("AllReduce", values.at, values.at, COUNT, INT, Op.sum)
        comm.run("AllGather", values.at, gathered.at, COUNT, INT)
        comm.run("Bcast", unread, large, Type.int8, LEFT)
        comm.run("Send", values.at, 7, INT, RIGHT)
        nccl.call("cudaStreamEndCapture", comm.stream, byref(graph))
        values.expect(ramp())
        graphs.append((nccl.made("cudaGraphInstantiateWithFlags", graph, 0), values, gathered))
        nccl.call("cudaGraphDestroy", graph)
    for first, (executable, values, gathered) in enumerate(graphs * 2):
        values.write(ramp(first=first))
        nccl.call("cudaGraphLaunch", executable, comm.stream)
        gathered.expect(times(WORLD, ramp(first=first)) * WORLD)
    for executable, *_ in graphs:
        nccl.call("cudaGraphExecDestroy", executable)


def check_operators() -> None:
    for op, wanted in {
        Op.sum: times(WORLD, ramp()),
        Op.prod: [(value**WORLD + 2**31) % 2**32 - 2**31 for value in ramp()],
        **dict.fromkeys((Op.max, Op.min, Op.avg), ramp()),
    }.items():
        values, out = Ints(ramp()), blank()
        comm.run("AllReduce", values.at, out.at, COUNT, INT, op)
        out.expect(wanted)
        values.expect(ramp())
        comm.run("AllReduce", values.at, values.at, COUNT, INT, op)
        values.expect(wanted)


def check_each_type() -> None:
    for kind, width, one, five in (
        (Type.int8, 1, 1, 5),
        (Type.uint8, 1, 1, 5),
        (Type.int32, 4, 1 << 15, 5 << 15),
        (Type.uint32, 4, 1 << 15, 5 << 15),
        (Type.int64, 8, 1 << 31, 5 << 31),
        (Type.uint64, 8, 1 << 31, 5 << 31),
        (Type.float16, 2, 0x3C00, 0x4500),
        (Type.bfloat16, 2, 0x3F80, 0x40A0),
        (Type.float32, 4, 0x3F80 << 16, 0x40A0 << 16),
        (Type.float64, 8, 0x3FF0 << 48, 0x4014 << 48),
        (Type.float8_e4m3fn, 1, 0x38, 0x4A),
        (Type.float8_e5m2, 1, 0x3C, 0x45),
    ):
        if not nccl.reduces(kind):
            continue
        ones, fives = (bits.to_bytes(width, "little") for bits in (one, five))
        values = nccl.upload(ones * 4)
        comm.run("AllReduce", values, values, 3, kind, Op.sum)
        assert nccl.read(values, 4 * width) == fives * 3 + ones, kind.name


def check_scaled_sums() -> None:
    values, scalar = Ints(ramp()), Ints([0])
    with nccl.group(), comm.scaled_sum(struct.pack("i", 3), INT) as op:
        comm.run("AllReduce", values.at, values.at, COUNT, INT, op)
    values.expect(times(3 * WORLD, ramp()))
    with comm.scaled_sum(scalar.at, INT) as op:
        scalar.write([-2])
        comm.run("AllReduce", values.at, values.at, COUNT, INT, op)
    values.expect(times(-6 * WORLD**2, ramp()))


def check_blocks() -> None:
    whole, part, out = Ints(ramp(COUNT * WORLD)), blank(), blank(COUNT * WORLD)
    comm.run("ReduceScatter", whole.at, part.at, COUNT, INT, Op.sum)
    part.expect(times(WORLD, OWN_BLOCK))
    comm.run("AllGather", part.at, out.at, COUNT, INT)
    out.expect(times(WORLD, OWN_BLOCK) * WORLD)
    comm.run("AlltoAll", whole.at, out.at, COUNT, INT)
    out.expect(OWN_BLOCK * WORLD)
    comm.run("ReduceScatter", whole.at, whole.block(RANK), COUNT, INT, Op.sum)
    comm.run("AllGather", whole.block(RANK), whole.at, COUNT, INT)
    whole.expect(times(WORLD, OWN_BLOCK) * WORLD)


def check_as_the_root() -> None:
    values, out, whole = Ints(ramp()), blank(), Ints(ramp(COUNT * WORLD))
    comm.run("Reduce", values.at, out.at, COUNT, INT, Op.sum, RANK)
    out.expect(times(WORLD, ramp()))
    comm.run("Scatter", whole.at, out.at, COUNT, INT, RANK)
    out.expect(OWN_BLOCK)
    comm.run("Broadcast", values.at, out.at, COUNT, INT, RANK)
    out.expect(ramp())
    comm.run("Gather", values.at, whole.at, COUNT, INT, RANK)
    whole.expect(ramp() * WORLD)


def expect_noise(floats: Ints) -> None:
    noise = array("f", nccl.read(floats.at, floats.count * WIDTH))
    assert all(1 / 16 <= abs(value) < 1 for value in noise) and min(noise) < 0 < max(noise)


def check_with_a_peer_as_the_root() -> None:
    values, out = Ints(ramp()), Ints(ramp(first=9))
    comm.run("Reduce", values.at, 0, COUNT, INT, Op.sum, LEFT)
    comm.run("Gather", values.at, 0, COUNT, INT, LEFT)
    comm.run("Bcast", values.at, COUNT, INT, LEFT)
    comm.run("Broadcast", 0, out.at, COUNT, INT, RIGHT)
    values.expect(ramp())
    out.expect(ramp(first=9))
    comm.run("Scatter", 0, out.at, COUNT, INT, LEFT)
    out.expect([0] * COUNT)
    comm.run("Scatter", 0, out.at, COUNT, Type.float32, LEFT)
    expect_noise(out)


def check_a_halo_exchange() -> None:
    to_left, to_right, from_left, from_right = Ints(ramp()), Ints(ramp(first=5)), blank(), blank()
    with nccl.group():
        comm.run("Recv", from_left.at, COUNT, INT, LEFT)
        comm.run("Send", to_left.at, COUNT, INT, LEFT)
        with nccl.group():
            comm.run("Recv", from_right.at, COUNT, INT, RIGHT)
        comm.run("Send", to_right.at, COUNT, INT, RIGHT)
    from_left.expect(ramp(first=5))
    from_right.expect(ramp())


def check_an_all_to_all_of_sends() -> None:
    for counts in ([COUNT] * WORLD, [COUNT + 3 * (peer - RANK) for peer in range(WORLD)]):
        whole, out = Ints(ramp(COUNT * WORLD)), blank(sum(counts))
        with nccl.group():
            for peer, count in enumerate(counts):
                comm.run("Send", whole.block(peer), COUNT, INT, peer)
                comm.run("Recv", out.at + sum(counts[:peer]) * WIDTH, count, INT, peer)
        out.expect(value for count in counts for value in (OWN_BLOCK * 2)[:count])


def check_an_all_gather_of_broadcasts() -> None:
    values, out, shorter = Ints(ramp()), blank(COUNT * WORLD), blank(7)
    with nccl.group():
        for root in range(WORLD):
            comm.run("Broadcast", values.at, out.block(root), COUNT, INT, root)
    out.expect(ramp() * WORLD)
    with nccl.group():
        comm.run("Bcast", values.at, COUNT, INT, RANK)
        comm.run("Bcast", shorter.at, shorter.count, INT, LEFT)
    shorter.expect([UNTOUCHED] * shorter.count)


def check_a_receive_after_its_send() -> None:
    other = replace(comm, stream=nccl.new_stream())
    for count in (3, SLOT_COUNT, SLOT_COUNT + 100):
        values, out = Ints(ramp(count)), blank(count)
        comm.run("Send", values.at, count, INT, RIGHT)
        nccl.call("cudaMemsetAsync", values.at, 0, count * WIDTH, comm.stream)
        other.run("Recv", out.at, count, INT, LEFT)
        out.expect((ramp(SLOT_COUNT) * 2)[:count])
        other.run("Recv", out.at, count, INT, LEFT)
        out.expect([0] * count)


def check_a_receive_without_a_send() -> None:
    values, out = Ints(ramp(50)), blank(50)
    comm.run("Send", values.at, 50, INT, RIGHT)
    comm.run("Recv", out.at, 50, Type.float32, LEFT)
    expect_noise(out)
    for _ in range(SLOTS):
        comm.run("Send", values.at, 1, INT, RIGHT)
    comm.run("Recv", out.at, 50, INT, LEFT)
    out.expect([0] * 50)


def check_that_a_group_runs_at_its_end() -> None:
    values = Ints([0] * 40)
    with nccl.group():
        for index in range(values.count):
            element = values.at + index * WIDTH
            comm.run("AllReduce", element, element, 1, INT, Op.sum)
        values.write(ramp(40))
    values.expect(times(WORLD, ramp(40)))


def check_that_a_simulated_group_does_not() -> None:
    values = Ints(ramp())
    nccl.call("ncclGroupStart")
    comm.run("AllReduce", values.at, values.at, COUNT, INT, Op.sum)
    estimate = create_string_buffer(struct.pack("QIIf4x", 24, SIMULATION_MAGIC, 22800, -1))
    nccl.call("ncclGroupSimulateEnd", estimate)
    values.expect(ramp())


def check_default_streams_in_new_threads() -> None:
    for stream in (0, 2):
        values = Ints(ramp())
        with ThreadPoolExecutor() as pool:
            run = replace(comm, stream=stream).run
            pool.submit(run, "AllReduce", values.at, values.at, COUNT, INT, Op.sum).result()
            values.expect(times(WORLD, ramp()))


def check_the_form_with_options() -> None:
    if hasattr(nccl.library, "ncclAllReduceConfig"):
        values = Ints(ramp())
        arguments = (values.at, values.at, COUNT, INT, Op.sum, comm.handle, comm.stream)
        nccl.call("ncclAllReduceConfig", *arguments, None)
        values.expect(times(WORLD, ramp()))


def check_one_rank() -> None:
    alone, values, out = nccl.connect(1, 0), Ints(ramp()), blank()
    alone.run("AllReduce", values.at, out.at, COUNT, INT, Op.sum)
    out.expect(ramp())
    alone.destroy()


def check_wrong_arguments() -> None:
    values = Ints(ramp())
    buffers = (values.at, values.at, COUNT)
    with comm.scaled_sum(struct.pack("f", 3), Type.float32) as op_for_floats:
        for operation, *arguments in (
            ("AllReduce", *buffers, len(Type), Op.sum),
            ("AllReduce", *buffers, INT, -1),
            ("AllReduce", *buffers, INT, op_for_floats),
            ("Reduce", *buffers, INT, Op.sum, WORLD),
            ("Recv", values.at, COUNT, INT, -1),
        ):
            try:
                comm.run(operation, *arguments)
            except nccl.CallError as error:
                assert error.code == nccl.INVALID_ARGUMENT, error
            else:
                raise AssertionError(f"{operation}{arguments} passed")
    values.expect(ramp())


def main() -> None:
    assert WORLD == 5
    checks = {name[6:]: check for name, check in globals().items() if name.startswith("check_")}
    for name in sys.argv[1:] or checks:
        print(name, file=sys.stderr)
        checks[name]()
    comm.destroy()
    print(f"result: {len(sys.argv[1:] or checks)} kinds of call")


if __name__ == "__main__":
    main()
