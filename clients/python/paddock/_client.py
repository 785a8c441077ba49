from __future__ import annotations

from typing import Any, Iterator
from urllib.parse import quote

from ._sandbox import Sandbox
from ._transport import Json, Transport


class Client:
    """A gateway: `url`, or else PADDOCK_URL, the saved sign-in, or the local one."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self._transport = Transport(url, token)

    def __enter__(self) -> Client:
        """Fails at once if the gateway or the key is wrong. Leaving deletes nothing."""
        self.call("GET", "/sandboxes", limit=1)
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def create(
        self,
        name: str | None = None,
        *,
        profile: str | None = None,
        image: str | None = None,
        size: str | None = None,
        labels: dict[str, str] | None = None,
        ttl_seconds: int | None = None,
        idempotency_key: str | None = None,
    ) -> Sandbox:
        """Returns when the sandbox is ready."""
        view = self._transport.make(
            "/sandboxes",
            idempotency_key,
            name=name,
            profile=profile,
            image=image,
            size=size,
            labels=labels,
            ttl_seconds=ttl_seconds,
            wait=True,
        )
        return Sandbox(self._transport, view)

    def get(self, name: str) -> Sandbox:
        return Sandbox(
            self._transport, self.call("GET", f"/sandboxes/{quote(name, safe='')}")
        )

    def sandboxes(
        self, label: str | None = None, *, page_size: int = 1000
    ) -> Iterator[Sandbox]:
        """Oldest first. `label` is KEY or KEY=VALUE."""
        cursor = None
        while True:
            page = self.call(
                "GET", "/sandboxes", label=label, limit=page_size, cursor=cursor
            )
            yield from (Sandbox(self._transport, view) for view in page["sandboxes"])
            cursor = page.get("next_cursor")
            if cursor is None:
                return

    def delete(self, *, label: str) -> list[str]:
        """Deletes every sandbox that has the label, and gives their names."""
        return list(self.call("DELETE", "/sandboxes", label=label)["deleted"])

    def call(self, method: str, route: str, **arguments: Any) -> Json:
        """Any other route below /v1."""
        return self._transport.call(method, route, **arguments)
