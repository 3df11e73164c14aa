"""DODO connects to a running Ray cluster. It never starts one, since that would contact outside addresses."""

import logging
import os
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

import ray
from ray._private.state import available_resources_per_node  # part of Ray's DeveloperAPI
from ray.autoscaler.sdk import request_resources

from dodo.errors import InputError
from dodo.option_names import option
from dodo.runners.cluster.nodes import Node, Resources

T = TypeVar("T")
_CONNECT_SECONDS = 3
_JOIN_SECONDS = 20
_HEAD_SECONDS = 15  # Ray itself gives up after a minute, and ends the process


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
        self._is_ours, named_by = not ray.is_initialized(), option("ray")
        if address == "auto" and self._is_ours and os.environ.get("RAY_ADDRESS"):
            # Ray would obey it unchecked, and start a cluster for "local".
            address, named_by = os.environ["RAY_ADDRESS"], "RAY_ADDRESS"
        self._address = address
        self._requested: list[dict[str, int]] = []
        if address != "auto":
            self._require_listener(named_by)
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

    def _require_listener(self, named_by: str) -> None:
        host, _, port = self._address.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 1 << 16) or "/" in host:
            raise InputError(
                f"{named_by} takes the head's HOST:PORT, as ray start prints it, or auto; not {self._address}"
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
            nodes, free = within(_HEAD_SECONDS, ray.nodes), within(_HEAD_SECONDS, available_resources_per_node)
        except Exception:
            raise InputError(
                f"lost the head of the Ray cluster at {self._address}; start the cluster again and repeat the "
                f"run, which goes on from its {option('checkpoint')}"
            ) from None
        return {
            node["NodeID"]: Node(
                f"{node['NodeID'][:8]} at {node['NodeManagerAddress']}",
                _resources(node["Resources"]),
                _resources(free.get(node["NodeID"], {})),
                "node:__internal_head__" in node["Resources"],
            )
            for node in nodes
            if node["Alive"] and node["Resources"].get("CPU", 0) >= 1
        }

    def request(self, bundles: list[dict[str, int]]) -> None:
        """Ask the autoscaler, if there is one, for room for these bundles in place of the last."""
        if bundles != self._requested:
            self._requested = bundles
            with suppress(TimeoutError):  # `nodes` reports a head that is gone
                within(_HEAD_SECONDS, lambda: request_resources(bundles=bundles))

    def close(self) -> None:
        self.request([])
        if self._is_ours:
            ray.shutdown()


def _resources(amounts: dict[str, float]) -> Resources:
    return Resources(int(amounts.get("CPU", 0)), int(amounts.get("memory", 0)))
