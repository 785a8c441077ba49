#!/usr/bin/python3
"""Runs one build in a builder, in the folder that it lies in.

With --build it reads request.json and project/, and writes result.json. With --clean it removes all
that the build has left, apart from its cache. With any other arguments it stands in for `docker`
towards the CLI for dev containers, which also looks for images without BuildKit.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

HERE = Path(__file__).resolve().parent
PROJECT = HERE / "project"
TAG = f"paddock/{HERE.name}"
# Nothing listens there, so a build that lacks one of Paddock's images fails at once, and names it.
OURS = "localhost:9/paddock/"


class Failure(Exception):
    pass


def docker(*arguments: str) -> str:
    done = subprocess.run(["docker", *arguments], capture_output=True, text=True)
    if done.returncode != 0:
        raise Failure(done.stderr)
    return done.stdout


def succeeds(*arguments: str) -> bool:
    return subprocess.run(["docker", *arguments], capture_output=True).returncode == 0


def whole_reference(name: str) -> str:
    first, slash, _ = name.partition("/")
    if not slash or not (re.search("[.:]", first) or first == "localhost"):
        name = "docker.io/" + name
    name = re.sub(r"^docker\.io/(?=[^/]*$)", "docker.io/library/", name)
    return name if re.search("[:@][^/]*$", name) else name + ":latest"


def local_name(name: str, image: Json) -> str:
    return OURS + (image["id"] or name) + ":latest"


def load_archives(images: Json) -> None:
    """Takes in those that the gateway has sent, and drops those that it no longer has."""
    for archive in HERE.glob("*.tar"):
        name, image = next(
            one for one in images.items() if one[1]["id"] == archive.stem
        )
        quoted = {
            key: re.sub(r'([\\"$])', r"\\\1", value)
            for key, value in image["environment"].items()
        }
        changes = [
            f'ENV {key}="{value}"' for key, value in quoted.items() if "\n" not in value
        ]
        if "user" in image:
            changes.append("USER " + image["user"])
        if "workdir" in image:
            # Both names lead to the workspace in a sandbox, and its files have only this one.
            changes.append(
                "WORKDIR " + re.sub(r"^/work(?=/|$)", "/workspace", image["workdir"])
            )
        docker(
            "import",
            *[f"--change={change}" for change in changes],
            str(archive),
            local_name(name, image),
        )
        archive.unlink()
    for name in set(loaded_images()) - {local_name(*one) for one in images.items()}:
        succeeds("rmi", name)


def loaded_images() -> list[str]:
    return docker("images", "--format={{.Repository}}:{{.Tag}}", OURS + "*").split()


def run_build(command: list[str], images: Json) -> Json:
    """Gives an empty result if it succeeds."""
    rules = [
        {
            "action": "CONVERT",
            "selector": {"identifier": "docker-image://" + whole_reference(name)},
            "updates": {"identifier": "docker-image://" + local_name(name, image)},
        }
        for name, image in images.items()
    ]
    (HERE / "policy.json").write_text(json.dumps({"rules": rules}))
    (HERE / "asked").write_text("")
    variables = {
        "EXPERIMENTAL_BUILDKIT_SOURCE_POLICY": str(HERE / "policy.json"),
        "BUILDKIT_PROGRESS": "plain",
    }
    process = subprocess.Popen(
        command,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert process.stdout
    # Until a step has begun, this may be a try that only finds out which images are needed.
    held: list[bytes] = []
    has_begun = False
    for line in process.stdout:
        held = [*held[-200:], line]
        if has_begun or re.search(rb"#\d+ \[(?!internal|context|auth)", line):
            sys.stderr.buffer.write(line if has_begun else b"".join(held))
            sys.stderr.flush()
            has_begun = True
    output = b"".join(held).decode(errors="replace")
    has_failed = process.wait() != 0

    asked = (HERE / "asked").read_text() + (output if has_failed else "")
    wanted = {
        f"{OURS}{one}:latest" for one in re.findall(r":9/(?:v2/)?paddock/(\w+)", asked)
    }
    lacking = {
        local_name(*one): one[0] for one in images.items() if local_name(*one) in wanted
    }
    loaded = loaded_images()
    if missing := [name for local, name in lacking.items() if local not in loaded]:
        return {"missing": missing}
    if not has_failed:
        return {}
    errors = re.findall(
        r'(?:^|\] )ERROR: (.*)|"outcome":"error","message":"(.*?)",', output, re.M
    )
    result = {"failure": "".join(errors[0]) if errors else output[-1000:]}
    if place := re.search(r"^Dockerfile:\d+$", output, re.M):
        result["failure"] = f"{place[0]}: {result['failure']}"
    if unreachable := re.search(
        r"failed to resolve source metadata for (\S+): |Command failed: \S+ pull (\S+?)\"?(?:,|$)",
        output,
        re.M,
    ):
        result["unreachable"] = (unreachable[1] or unreachable[2]).removeprefix(
            "docker.io/library/"
        )
    elif not has_begun:
        sys.stderr.write(output)
    return result


def context() -> Path:
    """It has the name of the user's folder, which a dev container's settings may use."""
    (PROJECT / "context").mkdir(exist_ok=True)
    return next((PROJECT / "context").iterdir(), PROJECT / "context")


def drop_unreachable_syntax(dockerfile: Path) -> None:
    """The builder has a version of the standard syntax itself, for when the newest is out of reach."""
    text = dockerfile.read_bytes()
    line = re.match(
        rb"(?:\xef\xbb\xbf)?#\s*syntax\s*=\s*((?:docker.io/)?docker/dockerfile\S*)[^\n]*\n",
        text,
        re.I,
    )
    if line and not succeeds("pull", line[1].decode()):
        rest = text[line.end() :]
        # A comment keeps the lines' numbers, but would hide another directive.
        dockerfile.write_bytes(
            rest if re.match(rb"#\s*\w+\s*=", rest) else b"#\n" + rest
        )


def dockerfile_command(request: Json) -> list[str]:
    if not (PROJECT / "Dockerfile").is_file():
        raise Failure("the archive has no Dockerfile")
    drop_unreachable_syntax(PROJECT / "Dockerfile")
    command = [
        "docker",
        "buildx",
        "build",
        "--tag",
        TAG,
        "--file",
        str(PROJECT / "Dockerfile"),
    ]
    command += [
        f"--build-arg={name}={value}" for name, value in request["build_args"].items()
    ]
    return command + [f"--target={request['target']}", str(context())]


def devcontainer(request: Json, *arguments: str) -> list[str]:
    # While this list of advisories is fresh, the CLI does not ask its makers' server for it.
    advisories = Path("/tmp/devcontainercli-root/control-manifest.json")
    advisories.parent.mkdir(exist_ok=True)
    advisories.write_text("{}")
    places = [
        "--workspace-folder",
        str(context()),
        "--config",
        str(context() / request["devcontainer"]),
    ]
    return [
        "devcontainer",
        *arguments,
        *places,
        "--docker-path",
        str(HERE / "builder.py"),
    ]


def read_configuration(request: Json, *arguments: str) -> Json:
    done = subprocess.run(
        devcontainer(request, "read-configuration", *arguments),
        capture_output=True,
        text=True,
        env={"PATH": os.environ["PATH"]},
    )
    if done.returncode != 0:
        raise Failure(f"cannot read {request['devcontainer']}: {done.stderr[-500:]}")
    configuration: Json = json.loads(done.stdout)
    return configuration


def devcontainer_command(request: Json) -> list[str]:
    configuration = read_configuration(request)["configuration"]
    build = configuration.get("build", {})
    # Either could make `docker` write to the builder's own files.
    if build.get("options") or "dockerComposeFile" in configuration:
        raise Failure(
            "build.options and Compose files need a sandbox that runs containers"
        )
    if name := build.get("dockerfile") or configuration.get("dockerFile"):
        dockerfile = ((context() / request["devcontainer"]).parent / name).resolve()
        if dockerfile.is_relative_to(PROJECT) and dockerfile.is_file():
            drop_unreachable_syntax(dockerfile)
    return devcontainer(request, "build", "--image-name", TAG)


def shell_line(command: str | list[str] | Json) -> str:
    """Of a lifecycle command. The entries of an object run side by side."""
    if isinstance(command, str):
        return shlex.join(["/bin/sh", "-c", command])
    if isinstance(command, list):
        return shlex.join(command)
    starts = "".join(
        f'{shell_line(one)} & started="$started $!"; '
        for one in command.values()
        if one
    )
    return f'(started=; {starts}for id in $started; do wait "$id" || exit; done)'


def project_folder(workspace: Json) -> str:
    """Where the dev container has the project, which may be above its working directory."""
    mount = dict(
        one.strip().partition("=")[::2]
        for one in workspace.get("workspaceMount", "").split(",")
    )
    source = Path(os.path.normpath(mount.get("source") or mount.get("src") or "."))
    target = mount.get("target") or mount.get("dst") or mount.get("destination")
    if not target or not context().is_relative_to(source):
        return str(workspace["workspaceFolder"])
    return str(target / context().relative_to(source))


def apply_devcontainer(request: Json, result: Json) -> None:
    # From a container, the CLI also reads what the image and its features have to say.
    own = read_configuration(request)["configuration"].get("containerEnv", {})
    variables = [f"--env={name}={value}" for name, value in own.items()]
    # The label says that the image was built from this file, whose commands would else count twice.
    label = f"paddock={HERE.name}"
    container = docker("create", "--label", label, *variables, TAG, "true").strip()
    which = ["--container-id", container, "--id-label", label]
    try:
        read = read_configuration(request, *which, "--include-merged-configuration")
    finally:
        succeeds("rm", container)
    folder = project_folder(read["workspace"])
    # What it took for the user's own folder is that one now.
    here, there = (json.dumps(str(path))[1:-1] for path in (context(), folder))
    merged = json.loads(json.dumps(read["mergedConfiguration"]).replace(here, there))
    result["environment"] |= merged.get("containerEnv", {})
    result["environment"] |= {
        name: value
        for name, value in merged.get("remoteEnv", {}).items()
        if value is not None
    }
    result["user"] = (
        merged.get("remoteUser") or merged.get("containerUser") or result["user"]
    )
    result["workdir"] = read["workspace"]["workspaceFolder"]

    def lines(*stages: str) -> list[str]:
        return [
            shell_line(one)
            for stage in stages
            for one in merged.get(stage + "Commands", [])
            if one
        ]

    ports = [
        re.sub("^localhost:", "", str(port)) for port in merged.get("forwardPorts", [])
    ]
    unused = (
        "initializeCommand",
        "runArgs",
        "mounts",
        "privileged",
        "capAdd",
        "entrypoints",
        "appPort",
    )
    result["plan"] = {
        "folder": folder,
        "on_create": lines("onCreate", "updateContent", "postCreate"),
        "on_start": " && ".join(lines("postStart")),
        "on_attach": " && ".join(lines("postAttach")),
        "ports": [int(port) for port in ports if port.isdigit()],
        "left_out": [key for key in unused if merged.get(key)]
        + [f"the port {port}" for port in ports if not port.isdigit()],
    }


def describe_image(images: Json) -> Json:
    built = json.loads(docker("inspect", TAG))[0]
    folders = built["GraphDriver"]["Data"] or {}
    layers = [
        *reversed(folders.get("LowerDir", "").split(":")),
        folders.get("UpperDir"),
    ]
    config = built["Config"] or {}
    result = {
        "layers": [layer for layer in layers if layer],
        "environment": dict(
            entry.partition("=")[::2] for entry in config.get("Env") or []
        ),
        "user": config.get("User", ""),
        "workdir": config.get("WorkingDir", ""),
    }
    names = {local_name(*one): one[0] for one in images.items()}
    for local in loaded_images():
        lowest = json.loads(docker("inspect", local))[0]["RootFS"]["Layers"]
        if local in names and built["RootFS"].get("Layers", [])[:1] == lowest:
            return result | {"base": names[local], "layers": result["layers"][1:]}
    return result


def build(request: Json) -> Json:
    load_archives(request["images"])
    command = (
        devcontainer_command(request)
        if request["devcontainer"]
        else dockerfile_command(request)
    )
    if failure := run_build(command, request["images"]):
        return failure
    result = describe_image(request["images"])
    if request["devcontainer"]:
        apply_devcontainer(request, result)
    return result


def stand_in_for_docker(request: Json, arguments: list[str]) -> None:
    ours = {
        whole_reference(name): local_name(name, image)
        for name, image in request["images"].items()
    }
    place = {"inspect": -1, "pull": -1, "tag": 1}.get(arguments[0])
    if place and (local := ours.get(whole_reference(arguments[place]))):
        arguments[place] = local
        with open(HERE / "asked", "a") as asked:
            print(local, file=asked)
    os.execvp("docker", ["docker", *arguments])


def main() -> None:
    if sys.argv[1] == "--clean":
        succeeds("rmi", TAG)
        shutil.rmtree(HERE)
        return
    request = json.loads((HERE / "request.json").read_text())
    if sys.argv[1] != "--build":
        stand_in_for_docker(request, sys.argv[1:])
    try:
        result = build(request)
    except Failure as failure:
        result = {"failure": str(failure)}
    (HERE / "result.json").write_text(json.dumps(result))


main()
