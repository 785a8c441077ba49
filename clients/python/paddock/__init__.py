"""A client for the Paddock sandbox gateway. One client may serve many threads."""

from ._client import Client
from ._sandbox import CommandFailed, Result, Sandbox
from ._transport import PaddockError

__all__ = ["Client", "CommandFailed", "PaddockError", "Result", "Sandbox"]
