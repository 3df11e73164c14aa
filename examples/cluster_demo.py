"""Search on three nodes, kill one and add one in mid-run, and compare the result with a local run's."""

import filecmp
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from examples.loopback import loopback_cluster


def write_table(path, rows=50_000, columns=19):
    """Few values in each column, so the contexts are large and the search takes a while."""
    header = ",".join(f"sensor_{column}" for column in range(columns))
    np.savetxt(
        path, np.random.default_rng(1).integers(0, 7, (rows, columns)), "%d", ",", header=header, comments=""
    )


def main(folder):
    write_table(folder / "sensors.csv")
    discover = [sys.executable, "-m", "dodo", "discover", folder / "sensors.csv", "-o"]
    print("Searching on this machine alone", flush=True)
    subprocess.run([*discover, folder / "local.rules"], check=True)

    print("Searching on a cluster of three nodes", flush=True)
    with loopback_cluster(3) as cluster:
        command = [*discover, folder / "cluster.rules", "--ray", cluster.address]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as client:
            joined, lost = 0, False
            for line in client.stderr:
                print(f"  {line}", end="", flush=True)
                joined, lost = joined + (" joined" in line), lost or " is lost" in line
                if joined == 3 and " joined" in line:
                    time.sleep(1)
                    print("Killing one node and adding another", flush=True)
                    cluster.kill(cluster.workers[0])
                    cluster.add_node()

    if client.returncode or not filecmp.cmp(folder / "local.rules", folder / "cluster.rules", shallow=False):
        sys.exit("The cluster's result is not the local one.")
    rules = len((folder / "cluster.rules").read_text().splitlines()) - 2
    print(f"Both runs wrote the same {rules:,} rules, byte for byte.")
    if not lost or joined < 4:
        print("This machine finished before both changes took effect.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
