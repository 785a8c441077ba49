"""Runs cells in the image's Jupyter kernel for the language in its argument.

Towards paddock-guest it behaves as the Python kernel does.
"""

from __future__ import annotations

import sys

# A file in the workspace must not take the place of a module that we need.
sys.path[:] = [folder for folder in sys.path if folder]

import importlib
import importlib.util
import json
import os
import queue
import re
import signal
from typing import Any

requests, replies = open(os.dup(0), "rb"), open(os.dup(0), "wb", buffering=0)


def kernel_name(language: str) -> str:
    if not importlib.util.find_spec("jupyter_client"):
        sys.exit(
            "it needs a Jupyter kernel, and the image lacks Python's jupyter_client"
        )
    specs = importlib.import_module("jupyter_client.kernelspec").KernelSpecManager()
    for name, found in specs.get_all_specs().items():
        if language in (name.lower(), found["spec"]["language"].lower()):
            return str(name)
    sys.exit("the image has no Jupyter kernel for that language")


def send_output(kind: str, **fields: Any) -> None:
    line = memoryview(b"+" + json.dumps({"kind": kind, **fields}).encode() + b"\n")
    while line:
        line = line[replies.write(line) :]


def pass_on(kind: str, content: dict[str, Any]) -> None:
    if kind == "stream":
        stream = sys.stderr if content["name"] == "stderr" else sys.stdout
        print(content["text"], end="", file=stream, flush=True)
    elif kind in ("execute_result", "display_data"):
        send_output(
            "value" if kind == "execute_result" else "display", data=content["data"]
        )
    elif kind == "error":
        text = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(content["traceback"]))
        send_output(
            "error", name=content["ename"], value=content["evalue"], traceback=text
        )


def run_cell(manager: Any, client: Any, code: str) -> None:
    cell = client.execute(code, allow_stdin=False, stop_on_error=False)
    while manager.is_alive():
        try:
            message = client.get_iopub_msg(timeout=0.5)
        except queue.Empty:
            continue
        if message["parent_header"].get("msg_id") != cell:
            continue
        if message["content"].get("execution_state") == "idle":
            return
        pass_on(message["msg_type"], message["content"])
    sys.exit(1)


def serve() -> None:
    del os.environ["PADDOCK_KERNEL"]
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    name = kernel_name(sys.argv[1])
    manager, client = importlib.import_module(
        "jupyter_client.manager"
    ).start_new_kernel(kernel_name=name)
    # The kernel has a session of its own, and its description says how it is interrupted.
    interrupt = (
        importlib.import_module("concurrent.futures").ThreadPoolExecutor().submit
    )
    signal.signal(signal.SIGINT, lambda *_: interrupt(manager.interrupt_kernel))
    replies.write(b"%d\n" % os.getpgrp())
    for line in requests:
        run_cell(manager, client, json.loads(line)["code"])
        replies.write(b"{}\n")


serve()
