"""HTTP to a gateway, by URL or through its Unix socket."""

from __future__ import annotations

import base64
import http.client
import json
import os
import socket
import time
import uuid
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any, Callable, Dict, Iterator
from urllib.parse import urlencode, urlsplit

Json = Dict[str, Any]

_BLOCK_BYTES = 1 << 18
_RETRY_PAUSES = (0.2, 1.0, 3.0)


class PaddockError(Exception):
    """A call failed. `code` is stable, such as "not_found" or "conflict"."""

    def __init__(self, code: str, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}. {remedy}" if remedy else cause)
        self.code = code
        self.cause = cause
        self.remedy = remedy


class ConnectionLost(PaddockError):
    def __init__(self, cause: object) -> None:
        super().__init__(
            "unavailable",
            f"no answer from the gateway: {cause}",
            "Check that it runs, and PADDOCK_URL.",
        )


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str) -> None:
        super().__init__("localhost", blocksize=_BLOCK_BYTES)
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(self._path)


def _saved_login() -> Json:
    file = Path.home() / ".config/paddock/login.json"
    return dict(json.loads(file.read_text())) if file.exists() else {}


def _failure(error: Json) -> PaddockError:
    return PaddockError(error["code"], error["cause"], error["remedy"])


def _given(arguments: Json) -> Json:
    return {name: value for name, value in arguments.items() if value is not None}


class Transport:
    """Finds the gateway as the `paddock` command does."""

    def __init__(self, url: str | None, token: str | None) -> None:
        state = os.environ.get("PADDOCK_STATE_DIR")
        saved = _saved_login()
        url = (
            url
            or os.environ.get("PADDOCK_URL")
            or (None if state else saved.get("url"))
        )
        token = token or os.environ.get("PADDOCK_TOKEN")
        if not token and url == saved.get("url"):
            token = saved.get("token")
        self._url = urlsplit(url) if url else None
        if self._url and self._url.scheme not in ("http", "https"):
            raise ValueError(f"{url!r} is not an http or https URL")
        self._socket = f"{state or '/var/lib/paddock'}/paddock.sock"
        self._headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}

    def _connect(self) -> http.client.HTTPConnection:
        if self._url is None:
            return _UnixConnection(self._socket)
        if self._url.scheme == "https":
            return http.client.HTTPSConnection(self._url.netloc, blocksize=_BLOCK_BYTES)
        return http.client.HTTPConnection(self._url.netloc, blocksize=_BLOCK_BYTES)

    @contextmanager
    def open(
        self,
        method: str,
        route: str,
        arguments: Json,
        *,
        file: IO[bytes] | None = None,
        headers: dict[str, str] | None = None,
    ) -> Iterator[http.client.HTTPResponse]:
        """Gives a successful response, with its body unread."""
        target = "/v1" + route
        body: IO[bytes] | bytes | None = file
        if method in ("GET", "DELETE") or file is not None:
            target += "?" + urlencode(_given(arguments))
        else:
            body = json.dumps(_given(arguments)).encode()
        with closing(self._connect()) as connection:
            try:
                try:
                    connection.request(
                        method, target, body, {**self._headers, **(headers or {})}
                    )
                except BrokenPipeError:
                    pass  # The response says why it was refused.
                response = connection.getresponse()
            except (OSError, http.client.HTTPException) as error:
                raise ConnectionLost(error) from error
            try:
                if response.status == 200:
                    yield response
                elif response.headers.get_content_type() == "application/json":
                    raise _failure(json.load(response)["error"])
                else:
                    raise ConnectionLost(f"HTTP {response.status}")
            except (ConnectionError, http.client.HTTPException) as error:
                raise ConnectionLost(error) from error

    def call(self, method: str, route: str, **arguments: Any) -> Json:
        with self.open(method, route, arguments) as response:
            return dict(json.load(response))

    def make(self, route: str, key: str | None, **arguments: Any) -> Json:
        """A create or a fork. Its idempotency key makes it safe to repeat."""
        arguments["idempotency_key"] = key or str(uuid.uuid4())
        for pause in _RETRY_PAUSES:
            try:
                return self.call("POST", route, **arguments)
            except ConnectionLost:
                time.sleep(pause)
        return self.call("POST", route, **arguments)

    def stream(
        self, route: str, on_event: Callable[[str, bytes], None], **arguments: Any
    ) -> Json:
        with self.open(
            "POST", route, arguments, headers={"Accept": "application/x-ndjson"}
        ) as response:
            if response.headers.get_content_type() == "application/json":
                return dict(json.load(response))
            for line in map(json.loads, response):
                if "error" in line:
                    raise _failure(line["error"])
                if "result" in line:
                    return dict(line["result"])
                on_event(line["event"], base64.b64decode(line["data"]))
        raise ConnectionLost("the answer ended early")
