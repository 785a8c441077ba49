from __future__ import annotations

import io
import os
import shutil
import uuid
from dataclasses import dataclass, fields
from pathlib import Path
from typing import IO, Callable
from urllib.parse import quote

from ._transport import ConnectionLost, Json, PaddockError, Transport


@dataclass(frozen=True)
class Result:
    """What a command did. `exit_code` is None while it runs, and -1 after a timeout."""

    job: str
    stdout: str
    stderr: str
    duration_ms: int
    exit_code: int | None = None
    timed_out: bool = False
    truncated: bool = False
    note: str = ""


class CommandFailed(Exception):
    def __init__(self, result: Result) -> None:
        super().__init__(
            f"exit code {result.exit_code}: {result.stderr[-2000:]} {result.note}".strip()
        )
        self.result = result


def _result(reply: Json) -> Result:
    return Result(**{f.name: reply[f.name] for f in fields(Result) if f.name in reply})


class Sandbox:
    """One sandbox. As a context manager, it is deleted at the end."""

    def __init__(self, transport: Transport, view: Json) -> None:
        self._transport = transport
        self.id: str = view["id"]
        self.name: str = view["name"]
        self.labels: dict[str, str] = view.get("labels", {})
        self._route = f"/sandboxes/{self.id}"

    def __repr__(self) -> str:
        return f"<Sandbox {self.name}>"

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *_: object) -> None:
        self.delete()

    def status(self) -> str:
        return str(self._transport.call("GET", self._route)["status"])

    def exec(
        self,
        command: str,
        *,
        cwd: str | None = None,
        stdin: str | None = None,
        env: dict[str, str] | None = None,
        timeout_seconds: int | None = None,
        background: bool = False,
        check: bool = False,
        on_output: Callable[[str, bytes], None] | None = None,
    ) -> Result:
        """Runs a shell line. `on_output` gets "stdout" or "stderr" and bytes, as they come."""

        def on_event(kind: str, data: bytes) -> None:
            if on_output and kind in ("stdout", "stderr"):
                on_output(kind, data)

        result = _result(
            self._transport.stream(
                self._route + "/exec",
                on_event,
                command=command,
                cwd=cwd,
                stdin=stdin,
                env=env,
                timeout_seconds=timeout_seconds,
                background=background,
                stream_output=on_output is not None,
            )
        )
        if check and result.exit_code:
            raise CommandFailed(result)
        return result

    def wait(self, job: str, timeout_seconds: int = 3600) -> Result:
        """Waits for a command that runs in the background."""
        route = f"{self._route}/jobs/{quote(job, safe='')}/wait"
        return _result(
            self._transport.call("GET", route, timeout_seconds=timeout_seconds)
        )

    def write(self, path: str, content: str | bytes) -> None:
        data = content.encode() if isinstance(content, str) else content
        self._put(io.BytesIO(data), {"path": path})

    def read(self, path: str) -> bytes:
        buffer = io.BytesIO()
        self._get(path, buffer)
        return buffer.getvalue()

    def upload(self, file: str | os.PathLike[str], path: str = ".") -> None:
        """Copies a file of any size to `path`, or into it if that is a folder."""
        with open(file, "rb") as source:
            mode = os.fstat(source.fileno()).st_mode & 0o777
            self._put(source, {"path": path, "name": Path(file).name, "mode": mode})

    def download(self, path: str, file: str | os.PathLike[str]) -> None:
        """Copies a file of any size out. It gets its name only once it is whole."""
        draft = Path(file).with_name(f".paddock-{uuid.uuid4().hex}")
        try:
            with draft.open("xb") as target:
                self._get(path, target)
            os.replace(draft, file)
        finally:
            draft.unlink(missing_ok=True)

    def _put(self, source: IO[bytes], arguments: Json) -> None:
        with self._transport.open(
            "PUT", self._route + "/content", arguments, file=source
        ) as response:
            response.read()

    def _get(self, path: str, target: IO[bytes]) -> None:
        with self._transport.open(
            "GET", self._route + "/content", {"path": path}
        ) as response:
            shutil.copyfileobj(response, target, 1 << 20)
            if response.length:
                raise ConnectionLost("the download was cut off")

    def checkpoint(self, name: str | None = None, *, memory: bool | None = None) -> str:
        """Saves files, processes and memory, and gives the checkpoint's name."""
        return str(
            self._transport.call(
                "POST", self._route + "/checkpoints", name=name, memory=memory
            )["name"]
        )

    def restore(self, checkpoint: str) -> None:
        self._transport.call(
            "POST", f"{self._route}/checkpoints/{quote(checkpoint, safe='')}/restore"
        )

    def fork(
        self,
        count: int = 1,
        *,
        name: str | None = None,
        checkpoint: str | None = None,
        memory: bool | None = None,
        labels: dict[str, str] | None = None,
        ttl_seconds: int | None = None,
        idempotency_key: str | None = None,
    ) -> list[Sandbox]:
        """Running copies, of now or of a checkpoint. All are made, or none."""
        reply = self._transport.make(
            self._route + "/fork",
            idempotency_key,
            count=count,
            name=name,
            checkpoint=checkpoint,
            memory=memory,
            labels=labels,
            ttl_seconds=ttl_seconds,
        )
        return [Sandbox(self._transport, view) for view in reply["forks"]]

    def stop(self, *, memory: bool | None = None) -> None:
        self._transport.call("POST", self._route + "/stop", memory=memory)

    def start(self) -> None:
        self._transport.call("POST", self._route + "/start")

    def delete(self) -> None:
        """Succeeds if it is gone already."""
        try:
            self._transport.call("DELETE", self._route)
        except PaddockError as error:
            if error.code != "not_found":
                raise
