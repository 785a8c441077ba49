#!/usr/bin/python3
"""Keeps a dev container that has a Compose file, in the sandbox's own Docker Engine.

up FOLDER FILE          starts it for the first time, as root
restart                 starts it after a boot, as root
restarted               runs its postStartCommand, whenever the engine has started it again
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
RESTART_HOOK = Path("/.paddock/on-container-restart")
# Unlike those of `docker exec`, its processes belong to their job, and end with it.
ENTER = "/usr/local/bin/paddock-nsenter"


def as_root(*command: str) -> list[str]:
    # nsenter wants a namespace, and this one is ours already.
    return [ENTER, "--uts=/proc/self/ns/uts", "--setuid=0", "--setgid=0", *command]


def output_of(*command: str) -> str:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    )
    if done.returncode != 0:
        sys.exit(
            f"{done.stdout}{' '.join(command[:2])} ended with code {done.returncode}"
        )
    return done.stdout


def in_background(*command: str) -> None:
    nowhere = subprocess.DEVNULL
    subprocess.Popen(
        command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True
    )


def devcontainer(state: Json, verb: str, *arguments: str) -> str:
    # While this list of advisories is fresh, the CLI does not ask its makers' server for it.
    advisories = Path("/tmp/devcontainercli-root/control-manifest.json")
    advisories.parent.mkdir(exist_ok=True)
    advisories.write_text("{}")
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


def start(state: Json) -> Json:
    options = ["--update-remote-user-uid-default=never", "--skip-post-create"]
    started: Json = json.loads(devcontainer(state, "up", *options))
    return started


def forward_ports(state: Json) -> None:
    """One that Compose has published is taken already, and its forwarder ends at once."""
    for service, port in state["forwarded"]:
        ends = [
            f"TCP-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr",
            f"EXEC:{__file__} connect {service} {port}",
        ]
        in_background("socat", *ends)


def inner_folder(folder: str, container: str, workdir: str) -> str:
    """Where the container has the project."""
    for mount in json.loads(
        output_of("docker", "inspect", "--format={{json .Mounts}}", container)
    ):
        if mount["Type"] == "bind" and Path(folder).is_relative_to(mount["Source"]):
            return str(mount["Destination"] / Path(folder).relative_to(mount["Source"]))
    return workdir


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
    started = start(state)
    about = "id -u; id -g; id -G; command -v bash || echo /bin/sh"
    user, group, groups, shell, _ = devcontainer(
        state, "exec", "sh", "-c", about
    ).split("\n")
    output_of(
        "find",
        folder,
        "-xdev",
        "-writable",
        "-exec",
        "chown",
        "-h",
        f"{user}:{group}",
        "{}",
        "+",
    )
    # So that the file tools know the project by the path that commands print.
    inner = Path(
        inner_folder(folder, started["containerId"], started["remoteWorkspaceFolder"])
    )
    if not inner.exists():
        inner.parent.mkdir(parents=True, exist_ok=True)
        inner.symlink_to(folder)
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
        "groups": groups.replace(" ", ","),
        "inner_folder": str(inner),
        "shell": shell,
        "inner": dict(entry.partition("=")[::2] for entry in variables if entry),
        "forwarded": forwarded,
        "ports": [port for _, port in forwarded],
    }
    STATE.write_text(json.dumps(state))
    RESTART_HOOK.write_text(f"#!/bin/sh\nexec {__file__} restarted\n")
    RESTART_HOOK.chmod(0o755)
    forward_ports(state)


def run(state: Json, command: list[str]) -> None:
    with open(STATE) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (process := process_of(state, state["service"])):
            done = subprocess.run(
                as_root(__file__, "restart"),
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
    if folder == Path(state["folder"]):
        folder = Path(state["workdir"])
    elif folder.is_relative_to(state["folder"]):
        folder = state["inner_folder"] / folder.relative_to(state["folder"])
    user, group = state["user"].split(":")
    identity = [f"--reuid={user}", f"--regid={group}", f"--groups={state['groups']}"]
    place = ["--mount", "--uts", "--ipc", "--net", "--pid", f"--wdns={folder}"]
    arguments = as_root(
        "/usr/bin/setpriv",
        *identity,
        ENTER,
        "--target",
        process,
        *place,
        state["shell"],
        *command[1:],
    )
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
        in_background(str(RESTART_HOOK))
        return
    if verb == "restarted":
        print(devcontainer(state, "run-user-commands", "--skip-post-attach"))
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
