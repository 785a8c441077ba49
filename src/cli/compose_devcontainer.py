#!/usr/bin/python3
"""Keeps a dev container that has a Compose file, in the sandbox's own Docker Engine.

up FOLDER FILE          starts it for the first time, as root
restart                 starts it after a boot, as root
exec COMMAND...         is the sandbox's wrapper
connect SERVICE PORT    joins its standard streams to a port of that service
"""

import fcntl
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

STATE = Path("/.paddock/devcontainer.json")
# Unlike those of `docker exec`, its processes belong to their job, and end with it.
ENTER = "/usr/local/bin/paddock-nsenter"


def output_of(*command: str) -> str:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    )
    if done.returncode != 0:
        sys.exit(
            f"{done.stdout}{' '.join(command[:2])} ended with code {done.returncode}"
        )
    return done.stdout


def devcontainer(state: Json, verb: str, *arguments: str) -> str:
    places = ["--workspace-folder", state["folder"], "--config", state["file"]]
    return output_of("devcontainer", verb, *places, *arguments)


def process_of(state: Json, service: str) -> str:
    """Empty unless it runs."""
    labels = [
        f"--filter=label=com.docker.compose.{key}"
        for key in (f"project={state['project']}", f"service={service}")
    ]
    containers = output_of("docker", "ps", "--quiet", *labels).split()
    return (
        output_of("docker", "inspect", "--format={{.State.Pid}}", containers[0]).strip()
        if containers
        else ""
    )


def start(state: Json, *options: str) -> Json:
    # While this list of advisories is fresh, the CLI does not ask its makers' server for it.
    advisories = Path("/tmp/devcontainercli-root/control-manifest.json")
    advisories.parent.mkdir(exist_ok=True)
    advisories.write_text("{}")
    started: Json = json.loads(
        devcontainer(state, "up", "--update-remote-user-uid-default=never", *options)
    )
    return started


def forward_ports(state: Json) -> None:
    """One that Compose has published is taken already, and its forwarder ends at once."""
    for service, port in state["forwarded"]:
        ends = [
            f"TCP-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr",
            f"EXEC:{__file__} connect {service} {port}",
        ]
        nowhere = subprocess.DEVNULL
        subprocess.Popen(
            ["socat", *ends],
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            start_new_session=True,
        )


def up(folder: str, file: str) -> None:
    shutil.copy("/usr/bin/nsenter", ENTER)
    output_of(
        "setcap",
        "cap_sys_admin,cap_sys_chroot,cap_sys_ptrace,cap_setuid,cap_setgid,cap_dac_override=ep",
        ENTER,
    )
    state: Json = {
        "folder": folder,
        "file": f"{folder}/{file}",
        "outer": dict(os.environ),
    }
    started = start(state, "--skip-post-create")
    user, group, shell, _ = devcontainer(
        state, "exec", "sh", "-c", "id -u; id -g; command -v bash || echo /bin/sh"
    ).split("\n")
    output_of("chown", "-hR", f"{user}:{group}", folder)
    print(devcontainer(state, "run-user-commands"), file=sys.stderr)

    read = devcontainer(state, "read-configuration", "--include-merged-configuration")
    merged = json.loads(read)["mergedConfiguration"]
    places = [str(port).rpartition(":") for port in merged.get("forwardPorts", [])]
    forwarded = [
        (merged["service"] if host in ("", "localhost") else host, int(port))
        for host, _, port in places
    ]
    variables = devcontainer(state, "exec", "cat", "/proc/self/environ").split("\0")
    state |= {
        "project": started["composeProjectName"],
        "service": merged["service"],
        "workdir": started["remoteWorkspaceFolder"],
        "user": f"{user}:{group}",
        "shell": shell,
        "inner": dict(entry.partition("=")[::2] for entry in variables if entry),
        "forwarded": forwarded,
        "ports": [port for _, port in forwarded],
    }
    STATE.write_text(json.dumps(state))
    forward_ports(state)


def run(state: Json, command: list[str]) -> None:
    with open(STATE) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (process := process_of(state, state["service"])):
            as_root = [ENTER, "--setuid=0", "--setgid=0", __file__, "restart"]
            done = subprocess.run(
                as_root,
                env=state["outer"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            if done.returncode != 0:
                sys.exit(f"The dev container does not start:\n{done.stderr}")
            process = process_of(state, state["service"])

    # Beside the container's variables, those that were given for this command.
    own = {
        name: value
        for name, value in os.environ.items()
        if state["outer"].get(name) != value
    }
    for name in ("HOME", "USER", "LOGNAME", "PATH", "PWD", "OLDPWD"):
        own.pop(name, None)
    folder = Path(os.environ["PWD"])
    if folder.is_relative_to(state["folder"]):
        folder = state["workdir"] / folder.relative_to(state["folder"])
    user, group = state["user"].split(":")
    options = [
        "--mount",
        "--uts",
        "--ipc",
        "--net",
        "--pid",
        f"--wdns={folder}",
        f"--setuid={user}",
        f"--setgid={group}",
    ]
    arguments = [ENTER, "--target", process, *options, state["shell"], *command[1:]]
    os.execve(ENTER, arguments, state["inner"] | own | {"PWD": str(folder)})


def main() -> None:
    verb, *arguments = sys.argv[1:]
    if verb == "up":
        up(*arguments)
        return
    state = json.loads(STATE.read_text())
    if verb == "restart":
        start(state)
        forward_ports(state)
        return
    if verb == "exec":
        run(state, arguments)
    service, port = arguments
    os.execv(
        ENTER,
        [
            ENTER,
            "--target",
            process_of(state, service),
            "--net",
            "socat",
            "-",
            f"TCP:localhost:{port}",
        ],
    )


main()
