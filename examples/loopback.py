"""A Ray cluster of several nodes on this machine, for the demo, the tests and the benchmarks.

Left to itself, Ray listens on every interface and contacts outside addresses as it starts. These settings keep
it on loopback. Some are read on import, so nothing may import Ray before `loopback_cluster` is entered.
"""

import os
import secrets
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

_EVERY_NODE = {
    "node_ip_address": "127.0.0.1",  # with any other, Ray listens everywhere
    "num_cpus": 1,
    "num_gpus": 0,
    "resources": {"TPU": 0},  # or it asks a cloud metadata server
    "object_store_memory": 400 << 20,
}
_HEAD = {
    "include_dashboard": False,
    "no_monitor": True,
    "_system_config": {  # notices a dead node in under two seconds, not fifteen
        "health_check_initial_delay_ms": 0,
        "health_check_period_ms": 500,
        "health_check_timeout_ms": 1000,
        "health_check_failure_threshold": 3,
    },
}


class Loopback:
    def __init__(self, **settings):
        from ray.cluster_utils import Cluster

        self._settings = _EVERY_NODE | settings
        self._cluster = Cluster(initialize_head=True, head_node_args=self._settings | _HEAD)
        self.address, self.head = self._cluster.address, self._cluster.head_node

    @property
    def workers(self):
        return sorted(self._cluster.worker_nodes, key=lambda node: node.node_id)

    def add_node(self):
        return self._cluster.add_node(**self._settings)

    def kill(self, node):
        node.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
        self._cluster.worker_nodes.discard(node)

    def close(self):
        for node in [*self.workers, self.head]:
            self.kill(node)


@contextmanager
def private_settings(loopback=True):
    """Keep Ray from contacting outside addresses. Child processes, `dodo --ray` among them, inherit this."""
    # The name is short because Ray's sockets lie under it, and their paths may have 107 bytes.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")  # without it, the head probes for a cloud
        kernels = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
        settings = {
            "XDG_CACHE_HOME": kernels,
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled://",  # or it reports that reports are off
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        if loopback:  # on Linux too, this stops a look-up of the route out
            settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        with patch.dict(os.environ, settings):
            yield


@contextmanager
def loopback_cluster(nodes, **settings):
    assert "ray" not in sys.modules, "Ray has read its settings already"
    with private_settings():
        cluster = Loopback(**settings)
        try:
            for _ in range(nodes - 1):
                cluster.add_node()
            yield cluster
        finally:
            cluster.close()
