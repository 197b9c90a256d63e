# SPDX-License-Identifier: MIT
"""Prints what a TCPStore answers, so that the daemon's can be compared with PyTorch's own."""

import threading
from datetime import timedelta

import torch.distributed as dist

store = dist.TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
other = dist.TCPStore("127.0.0.1", store.port)


def show(method, *arguments):
    if not hasattr(store, method):
        return
    try:
        answer = getattr(store, method)(*arguments)
    except dist.DistError as error:
        answer = type(error).__name__
    print(method, repr(sorted(answer) if method == "list_keys" else answer)[-200:])


show("set", "text", "one")
show("append", "text", "\0two")
show("append", "fresh", "")
show("get", "text")
show("set", "large", "0123456789" * 300_000)
show("get", "large")
show("add", "count", 5)
show("add", "count", -7)
show("get", "count")
show("compare_set", "lock", "held", "mine")
show("compare_set", "lock", "", "mine")
show("compare_set", "lock", "yours", "lost")
show("compare_set", "lock", "mine", "free")
show("multi_set", ["a", "b"], ["1", "2"])
show("multi_get", ["b", "a"])
show("check", ["a", "absent"])
show("check", ["a", "b"])
show("delete_key", "a")
show("delete_key", "a")
show("num_keys")
show("list_keys")
show("wait", ["absent"], timedelta(milliseconds=100))
threading.Timer(0.1, other.set, ["later", "here"]).start()
show("get", "later")
show("queue_push", "queue", "first")
show("queue_push", "queue", "second")
show("queue_len", "queue")
show("queue_pop", "queue")
show("queue_pop", "queue")
show("queue_pop", "queue", False)
