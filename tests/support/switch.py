"""A network switch for test hosts, as a program: `switch.py PORT...`. Not every kernel has netem.

Host n is behind the n-th port, and its hardware address ends in n. Each line of input is a JSON object that
sets the faults: `cut`, pairs of hosts; `loss`, a share of the frames; and `delay`, in seconds.
"""

import json
import random
import select
import socket
import sys
import time
from collections import deque

SOL_PACKET, PACKET_VNET_HDR, HEADER = 263, 15, 10  # the header carries checksums that are still to be made
EVERY_PROTOCOL, SO_RCVBUFFORCE = 3, 33


def attach(name):
    port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(EVERY_PROTOCOL))
    port.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    port.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 16 << 20)
    port.bind((name, 0))
    return port


def main(names):
    hosts = {attach(name): host for host, name in enumerate(names, 1)}
    faults, on_the_way, chance = {}, deque(), random.Random(0)
    while True:
        pause = max(0, on_the_way[0][0] - time.monotonic()) if on_the_way else None
        for source in select.select([sys.stdin, *hosts], [], [], pause)[0]:
            if source is sys.stdin:
                if not (line := source.readline()):
                    return
                faults = json.loads(line)
                print(flush=True)
                continue
            frame, (name, _, kind, *_) = source.recvfrom(1 << 17)
            if kind == socket.PACKET_OUTGOING or name not in names or chance.random() < faults.get("loss", 0):
                continue
            for port, host in hosts.items():
                is_addressed = frame[HEADER] & 1 or frame[HEADER + 5] == host
                if (
                    port is not source
                    and is_addressed
                    and sorted([host, hosts[source]]) not in faults.get("cut", [])
                ):
                    on_the_way.append((time.monotonic() + faults.get("delay", 0), port, frame))
        while on_the_way and on_the_way[0][0] <= time.monotonic():
            _, port, frame = on_the_way.popleft()
            port.send(frame)


if __name__ == "__main__":
    main(sys.argv[1:])
