"""DODO connects to a running Ray cluster. It never starts one, since that would contact outside addresses."""

import logging
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeVar

import ray

from dodo.errors import InputError
from dodo.option_names import option

T = TypeVar("T")
_CONNECT_SECONDS = 3
_JOIN_SECONDS = 20
_HEAD_SECONDS = 15  # Ray itself gives up after a minute, and ends the process


@dataclass(frozen=True)
class Node:
    name: str
    cpus: int


def within(seconds: float, call: Callable[[], T]) -> T:
    """Make a call with a timeout. Ray's own calls wait for minutes on a head that is gone."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(call())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result.result(seconds)


class Connection:
    def __init__(self, address: str) -> None:
        self._address = address
        self._is_ours = not ray.is_initialized()
        if address != "auto":
            self._require_listener()
        if not self._is_ours:
            return
        try:
            within(_JOIN_SECONDS, lambda: ray.init(address, logging_level=logging.ERROR, log_to_driver=False))
        except Exception as error:
            cause = " ".join(str(error).split()) or "no answer"
            raise InputError(
                f"cannot join a Ray cluster at {address} ({cause}); run this on one of its nodes, with the "
                "same Ray, Python and authentication token"
            ) from None

    def _require_listener(self) -> None:
        host, _, port = self._address.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 1 << 16) or "/" in host:
            raise InputError(
                f"{option('ray')} takes the head's HOST:PORT, as ray start prints it, or auto; "
                f"not {self._address}"
            )
        try:
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        except OSError as error:
            raise InputError(
                f"nothing answers at {self._address} ({error.strerror or error}); start the head with "
                f"ray start --head, and give {option('ray')} the address that it prints"
            ) from None

    def nodes(self) -> dict[str, Node]:
        """Return the nodes that are alive and offer a CPU, by their ids."""
        try:
            nodes = within(_HEAD_SECONDS, ray.nodes)
        except Exception:
            raise InputError(
                f"lost the head of the Ray cluster at {self._address}; start the cluster again and repeat the "
                f"run, which goes on from its {option('checkpoint')}"
            ) from None
        return {
            node["NodeID"]: Node(
                f"{node['NodeID'][:8]} at {node['NodeManagerAddress']}", int(node["Resources"]["CPU"])
            )
            for node in nodes
            if node["Alive"] and node["Resources"].get("CPU")
        }

    def close(self) -> None:
        if self._is_ours:
            ray.shutdown()
