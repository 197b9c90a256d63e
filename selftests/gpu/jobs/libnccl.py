# SPDX-License-Identifier: MIT
"""NCCL's C interface, for the types and calls that PyTorch has no way to ask for.

It needs no PyTorch, so a job starts at once, on a GPU or on the stand-in. JOB_CUDART and JOB_NCCL
name the libraries, where the loader would not find them.
"""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from enum import IntEnum

Type = IntEnum(
    "Type",
    "int8 uint8 int32 uint32 int64 uint64 float16 float32 float64 bfloat16 float8_e4m3fn "
    "float8_e5m2",
    start=0,
)
Op = IntEnum("Op", "sum prod max min avg", start=0)
Capture = IntEnum("Capture", "everywhere thread relaxed", start=0)

COMPUTE_CAPABILITY_MAJOR = 75
HOPPER = 9
INVALID_ARGUMENT = 4
MEMCPY_DEFAULT = 4
STREAM_NON_BLOCKING = 1
RANK, WORLD = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
LEFT, RIGHT = (RANK - 1) % WORLD, (RANK + 1) % WORLD

ctypes.CDLL(os.environ.get("JOB_CUDART", "libcudart.so.13"), os.RTLD_GLOBAL)
library = ctypes.CDLL(os.environ.get("JOB_NCCL", "libnccl.so.2"), os.RTLD_GLOBAL)
# A look-up through a library's own handle would go past the shim, and the stand-in GPU.
process = ctypes.CDLL(None)


class CallError(Exception):
    def __init__(self, name: str, code: int) -> None:
        super().__init__(f"{name}() returned {code}")
        self.code = code


class UniqueId(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_char * 128),)


def call(name: str, *arguments: object) -> None:
    """A plain int is passed in a register of its own, and so may be a pointer or a size."""
    function = getattr(process, name)
    if code := function(*(c_size_t(a) if isinstance(a, int) else a for a in arguments)):
        raise CallError(name, code)


def made(name: str, *arguments: object) -> int:
    """Return the handle that a function writes through its first argument."""
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle.value or 0


def new_stream() -> int:
    return made("cudaStreamCreateWithFlags", STREAM_NON_BLOCKING)


def free_memory() -> int:
    free = c_size_t()
    call("cudaMemGetInfo", byref(free), byref(c_size_t()))
    return free.value


def reduces(kind: Type) -> bool:
    """NCCL reduces 8-bit floats only from Hopper on."""
    major = c_int()
    call("cudaDeviceGetAttribute", byref(major), COMPUTE_CAPABILITY_MAJOR, 0)
    return kind < Type.float8_e4m3fn or major.value >= HOPPER


def write(address: int, data: bytes) -> None:
    call("cudaMemcpy", address, data, len(data), MEMCPY_DEFAULT)
    call("cudaDeviceSynchronize")


def read(address: int, size: int) -> bytes:
    data = ctypes.create_string_buffer(size)
    call("cudaDeviceSynchronize")
    call("cudaMemcpy", data, address, size, MEMCPY_DEFAULT)
    return data.raw


def upload(data: bytes) -> int:
    address = made("cudaMalloc", len(data))
    write(address, data)
    return address


@contextmanager
def group() -> Iterator[None]:
    call("ncclGroupStart")
    yield
    call("ncclGroupEnd")


@dataclass(frozen=True)
class Communicator:
    handle: int
    stream: int

    def run(self, operation: str, *arguments: int) -> None:
        call(f"nccl{operation}", *arguments, self.handle, self.stream)

    @contextmanager
    def scaled_sum(self, scalar: bytes | int, kind: Type) -> Iterator[int]:
        """The scalar is its bytes, or their address on the GPU."""
        op, on_host = c_int(), isinstance(scalar, bytes)
        call("ncclRedOpCreatePreMulSum", byref(op), scalar, kind, on_host, self.handle)
        yield op.value
        call("ncclRedOpDestroy", op, self.handle)

    def destroy(self) -> None:
        call("cudaDeviceSynchronize")
        call("ncclCommDestroy", self.handle)


def connect(world: int = WORLD, rank: int = RANK) -> Communicator:
    unique = UniqueId()
    call("cudaSetDevice", 0)
    call("ncclGetUniqueId", byref(unique))
    return Communicator(made("ncclCommInitRank", world, unique, rank), new_stream())
