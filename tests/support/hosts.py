"""Ray on three hosts that are network namespaces. They reach only each other, through `switch.py`."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from examples.loopback import private_settings

HOSTS = 1, 2, 3
HEAD = "10.77.0.1:6379"
_NODE = ["--num-cpus=1", "--num-gpus=0", '--resources={"TPU": 0}', "--object-store-memory=400000000"]
_HEAD = ["--head", "--port=6379", "--include-dashboard=false", "--no-monitor"]


def ip(*arguments):
    return subprocess.run(["ip", *arguments], check=True, capture_output=True, text=True).stdout


def namespace(host):
    return f"dodo{os.getpid()}-{host}"


def on(host):
    """The start of a command that runs on a host."""
    return ["ip", "netns", "exec", namespace(host)]


def can_make_hosts():
    try:
        ip("netns", "add", namespace("trial"))
    except (OSError, subprocess.CalledProcessError):
        return False
    ip("netns", "delete", namespace("trial"))
    return True


def processes(host):
    return [int(pid) for pid in ip("netns", "pids", namespace(host)).split()]


def peers(*hosts):
    found = []
    for pid in (pid for host in hosts or HOSTS for pid in processes(host)):
        with suppress(psutil.Error):
            found += [pid] * ("PeerActor" in " ".join(psutil.Process(pid).cmdline()))
    return found


def _remove(host):
    for pid in processes(host):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    ip("netns", "delete", namespace(host))


@contextmanager
def ray_on_hosts():
    """Yields a function that sets the faults of the network, as `switch.py` names them."""
    with private_settings(loopback=False), ExitStack() as stack:
        for host in ("switch", *HOSTS):
            ip("netns", "add", namespace(host))
            stack.callback(_remove, host)
        for host in HOSTS:
            hub, inside = ["-n", namespace("switch")], ["-n", namespace(host)]
            ip(
                *hub,
                "link",
                "add",
                f"port{host}",
                "type",
                "veth",
                "peer",
                "name",
                "eth0",
                "netns",
                namespace(host),
            )
            ip(*hub, "link", "set", f"port{host}", "up")
            ip(*inside, "address", "add", f"10.77.0.{host}/24", "dev", "eth0")
            ip(*inside, "link", "set", "eth0", "address", f"02:00:00:00:00:0{host}", "up")
            ip(*inside, "link", "set", "lo", "up")
            assert "default" not in ip(*inside, "route")
        program = [sys.executable, Path(__file__).with_name("switch.py"), *(f"port{host}" for host in HOSTS)]
        switch = stack.enter_context(
            subprocess.Popen(
                [*on("switch"), *program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
        )

        def set_faults(**faults):
            print(json.dumps(faults), file=switch.stdin, flush=True)
            assert switch.stdout.readline(), "the switch has ended"

        set_faults()
        for host in HOSTS:
            role = _HEAD if host == 1 else [f"--address={HEAD}"]
            start = [Path(sys.executable).with_name("ray"), "start", *role, *_NODE, "--disable-usage-stats"]
            command = [*on(host), *start, f"--node-ip-address=10.77.0.{host}"]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=120)
        yield set_faults
