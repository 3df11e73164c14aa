"""Desbordante's Fastod on a file of ranks, in at most the given gigabytes, and perhaps with an error."""

import os
import resource
import sys

import desbordante

path, gigabytes = sys.argv[1], int(sys.argv[2])
resource.setrlimit(resource.RLIMIT_AS, (gigabytes << 30, gigabytes << 30))
algorithm = desbordante.od.algorithms.Fastod()
algorithm.load_data(table=(path, ",", True))
try:
    algorithm.execute(**({"error": float(sys.argv[3])} if sys.argv[3:] else {}))
except MemoryError:
    os._exit(3)
